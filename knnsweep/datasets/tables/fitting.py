"""Work out a training table's encoding, and say what was understood."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from knnsweep.datasets.options import Choice
from knnsweep.datasets.parts import Part
from knnsweep.datasets.tables.encoding import Feature, encoded_rows, feature_names
from knnsweep.datasets.tables.parsed import ParsedColumns
from knnsweep.datasets.tables.profiles import Profile, needs_distinct
from knnsweep.datasets.tables.roles import Roles, assign_roles
from knnsweep.datasets.tables.scanning import label_values, scan
from knnsweep.datasets.tables.spellings import (
    looks_like_classes,
    merged_labels,
    refuse_merged,
    with_way_out,
)
from knnsweep.datasets.tables.table import Table
from knnsweep.datasets.wording import counted, quoted, some
from knnsweep.errors import InputError


def training_part(
    table: Table, choice: Choice, gaps: Sequence[str] | None, progress: bool | None
) -> Part:
    roles = assign_roles(table, choice)
    profiles = {
        position: Profile(
            table, position, position in roles.categorical, needs_distinct(table, position)
        )
        for position in (*roles.candidates, *roles.target, *roles.groups)
    }
    parsed = ParsedColumns(roles.candidates)
    labelling = [*roles.target, *roles.groups]
    length, kept = scan(table, profiles.values(), labelling, gaps, progress, parsed)
    notes = list(table.notes)
    if roles.target:
        notes.append(f"Target: {some(map(table.call, roles.target))}.")
    used = _choose_features(table, roles, profiles, notes)
    for position in (*used, *roles.target):
        profiles[position].check()
        if alike := profiles[position].look_alikes():
            pair = " and ".join(map(quoted, alike))
            notes.append(f"In {table.call(position)}, {pair} count as different values.")
    features = [_feature(profiles[position]) for position in used]
    notes += _describe(table, [profiles[position] for position in used], features)
    is_float32 = all(profiles[position].is_float32 for position in used)
    dtype = np.dtype(np.float32 if is_float32 else np.float64)
    text_target = any(profiles[position].is_text for position in roles.target)
    encoding: dict[str, Any] = {
        "kind": "table",
        "columns": table.names,
        "has_header": table.has_header,
        "target": [table.names[position] for position in roles.target],
        "text_target": text_target,
        "features": features,
        "gaps": gaps,
    }
    rows = encoded_rows(
        parsed.in_place_of(table, used, features), used, features, gaps, length, dtype
    )
    part = Part(rows, notes=notes, encoding=encoding, feature_names=feature_names(features))
    target, groups = choice.target, choice.groups
    if roles.target:
        target = label_values([kept[position] for position in roles.target], text_target)
        first = roles.target[0]
        if target.ndim == 1 and (merged := merged_labels(table, first, kept[first], target)):
            # Harmless in a regression, and the task is not known yet.
            encoding["merged_labels"] = with_way_out(merged, table.spell(first))
    if roles.groups:
        notes.append(f"Groups: {some(map(table.call, roles.groups))}.")
        is_text = any(profiles[position].is_text for position in roles.groups)
        groups = label_values([kept[position] for position in roles.groups], is_text)
        refuse_merged(table, roles.groups[0], kept[roles.groups[0]], groups.ravel())
    part.attach(table.title, target, groups)
    return part


def _choose_features(
    table: Table, roles: Roles, profiles: dict[int, Profile], notes: list[str]
) -> list[int]:
    reasons = {
        position: reason
        for position in roles.candidates
        if position not in roles.insisted and (reason := profiles[position].reason_to_leave_out())
    }
    if len(roles.candidates) == 1 and list(reasons.values()) == ["a row index"]:
        # A lone column that counts the rows is the x of a curve.
        notes.append(f"The only feature, {table.call(roles.candidates[0])}, counts the rows.")
        return roles.candidates
    left_out = some(f"{table.call(position)} ({reason})" for position, reason in reasons.items())
    if reasons:
        notes.append(f"Left out {left_out}. features= overrides that.")
    used = [position for position in roles.candidates if position not in reasons]
    if not used:
        way_out = f"Left out: {left_out}. Name the features with features=."
        raise InputError(
            f"{table.title} has no column left to use as a feature. "
            + (way_out if reasons else table.list_columns())
        )
    if used[0] not in roles.insisted and profiles[used[0]].may_be_id:
        notes.append(f"Used {table.call(used[0])}, which may be an ID. ignore= leaves it out.")
    return used


def _feature(profile: Profile) -> Feature:
    name = profile.table.names[profile.position]
    if profile.is_boolean:
        return {"name": name, "boolean": True}
    return {"name": name, "categories": profile.categories()} if profile.is_text else {"name": name}


def _describe(table: Table, profiles: list[Profile], features: list[Feature]) -> list[str]:
    encoded = [
        f"{table.call(profile.position)} ({counted(len(feature['categories']), 'value')})"
        for profile, feature in zip(profiles, features, strict=True)
        if "categories" in feature
    ]
    notes = [f"One-hot encoded {some(encoded)}."] if encoded else []
    gaps = {profile.position: profile.gaps for profile in profiles if profile.gaps}
    if gaps:
        where = f"{counted(len(gaps), 'column')} ({some(map(table.spell, gaps), 6)})"
        notes.append(f"Found {counted(sum(gaps.values()), 'gap')} in {where}: see missing=.")
    return notes


def only_column(table: Table, gaps: Sequence[str] | None) -> np.ndarray:
    """The values in a file of labels."""
    if len(table.names) != 1:
        raise InputError(
            f"A file of labels needs one column. {table.title} has {len(table.names)}."
        )
    profile = Profile(table, 0)
    _, kept = scan(table, [profile], [0], gaps, progress=False)
    profile.check()
    values = label_values([kept[0]], profile.is_text)
    if looks_like_classes(values) and (merged := merged_labels(table, 0, kept[0], values)):
        raise InputError(f"{merged} Write them alike, or start every label with a letter.")
    return values

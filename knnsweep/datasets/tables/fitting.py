"""Work out a training table's encoding, and say what was understood."""

import numpy as np

from knnsweep.datasets.labels import ReadLabels
from knnsweep.datasets.options import Choice
from knnsweep.datasets.parts import Part
from knnsweep.datasets.tables.encoding import Feature, encoded_rows, feature_names
from knnsweep.datasets.tables.label_columns import as_categorical, column_labels
from knnsweep.datasets.tables.profiles import ROW_INDEX, Profile
from knnsweep.datasets.tables.roles import Roles, assign_roles
from knnsweep.datasets.tables.scanning import scan
from knnsweep.datasets.tables.table import Table
from knnsweep.datasets.wording import counted, quoted, some
from knnsweep.errors import InputError


def training_part(table: Table, choice: Choice, progress: bool | None) -> Part:
    roles = assign_roles(table, choice)
    profiles = {
        position: Profile(table, position, position in roles.categorical)
        for position in (*roles.candidates, *roles.target, *roles.groups)
    }
    scanned = scan(table, profiles.values(), {*roles.target, *roles.groups}, progress)
    notes = list(table.notes)
    if roles.target:
        notes.append(f"Target: {some(map(table.call, roles.target))}.")
    used = _choose_features(table, roles, profiles, notes)
    for position in (*used, *roles.target):
        profiles[position].check()
        if alike := profiles[position].look_alikes():
            pair = " and ".join(map(quoted, alike))
            notes.append(f"In {table.call(position)}, {pair} count as different values.")
    features = {position: _feature(profiles[position]) for position in used}
    notes += _describe(table, profiles, features)
    if roles.groups:
        notes.append(f"Groups: {some(map(table.call, roles.groups))}.")

    def any_text(positions: list[int]) -> bool:
        return any(profiles[position].is_text for position in positions)

    def labels(positions: list[int]) -> ReadLabels:
        columns = {position: scanned.labels[position] for position in positions}
        way_out = as_categorical(table.spell(positions[0]))
        return column_labels(table, columns, any_text(positions), way_out)

    encoding = {
        "kind": "table",
        "columns": table.names,
        "has_header": table.has_header,
        "target": [table.names[position] for position in roles.target],
        "text_target": any_text(roles.target),
        "features": list(features.values()),
        "gaps": table.gaps,
    }
    is_float32 = all(profiles[position].is_float32 for position in used)
    rows = encoded_rows(table, scanned, features, np.dtype("f4" if is_float32 else "f8"))
    names = feature_names(features.values())
    part = Part(rows, notes=notes, encoding=encoding, feature_names=names)
    target = labels(roles.target) if roles.target else choice.target
    groups = labels(roles.groups).as_groups() if roles.groups else choice.groups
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
    if len(roles.candidates) == 1 and list(reasons.values()) == [ROW_INDEX]:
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


def _describe(
    table: Table, profiles: dict[int, Profile], features: dict[int, Feature]
) -> list[str]:
    encoded = [
        f"{table.call(position)} ({counted(len(feature['categories']), 'value')})"
        for position, feature in features.items()
        if "categories" in feature
    ]
    notes = [f"One-hot encoded {some(encoded)}."] if encoded else []
    gaps = {position: count for position in features if (count := profiles[position].gaps)}
    if gaps:
        where = f"{counted(len(gaps), 'column')} ({some(map(table.spell, gaps), 6)})"
        notes.append(f"Found {counted(sum(gaps.values()), 'gap')} in {where}: see missing=.")
    return notes

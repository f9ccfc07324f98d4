"""Give a test or prediction table the training table's encoding."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnsweep.datasets.parts import Part
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.encoding import Feature, encoded_rows, is_text
from knnsweep.datasets.tables.label_columns import as_categorical, column_labels
from knnsweep.datasets.tables.scanning import scan
from knnsweep.datasets.tables.table import Table, numbered
from knnsweep.datasets.wording import counted, quoted, some
from knnsweep.errors import InputError


@dataclass
class _Checker:
    """Holds one column to what it was in the training table."""

    table: Table
    position: int
    feature: Feature
    unseen: int = 0
    example: str = ""

    @property
    def is_text(self) -> bool:
        return is_text(self.feature)

    def add(self, cells: Cells, places: Sequence[int]) -> None:
        if "categories" in self.feature:
            unseen = (cells.text.codes(self.feature["categories"]) < 0) & ~cells.text.gaps
            if unseen.any():
                self.unseen += int(unseen.sum())
                self.example = self.example or cells.text.at(int(unseen.argmax()))
            return
        if "boolean" in self.feature:
            expected, wrong = "true or false", np.isnan(cells.text.truths) & ~cells.text.gaps
        else:
            expected, wrong = "finite numbers", np.isinf(cells.numbers)
            wrong[cells.word_rows] = True
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"In the training data {self.table.call(self.position)} holds {expected}, but "
                f"{self.table.place(places[row])} has {quoted(cells.text.at(row))}. Correct it, "
                "or set gaps= or decimal=."
            )


def plain_encoding(width: int) -> dict[str, Any]:
    """For training rows that were not a table: so many numbers, by position."""
    names = numbered(width)
    features = [{"name": name} for name in names]
    return {"columns": names, "has_header": False, "target": [], "features": features, "gaps": None}


def matched_part(
    table: Table, encoding: dict[str, Any], *, with_target: bool, progress: bool | None
) -> Part:
    if table.gaps is None:
        table.gaps = encoding["gaps"]
    target = encoding["target"] if with_target else []
    if with_target and not target:
        raise InputError(f"Give the targets of {table.title} in a file, with test_target=.")
    found = _locate(table, encoding, [*(it["name"] for it in encoding["features"]), *target])
    features = {found[feature["name"]]: feature for feature in encoding["features"]}
    checkers = [_Checker(table, position, feature) for position, feature in features.items()]
    if target and not encoding["text_target"]:
        checkers += [_Checker(table, found[name], {"name": name}) for name in target]
    scanned = scan(table, checkers, [found[name] for name in target], progress)
    rows = encoded_rows(table, scanned, features, np.dtype(np.float64))
    part = Part(rows, notes=list(table.notes))
    part.notes += [
        f"In {table.title}, {table.call(checker.position)} has {counted(checker.unseen, 'value')} "
        f"not seen in training, such as {quoted(checker.example)}, encoded as no category."
        for checker in checkers
        if checker.unseen
    ]
    if target:
        way_out = as_categorical(quoted(target[0]) if encoding["has_header"] else target[0])
        labels = column_labels(table, scanned.labels, encoding["text_target"], way_out)
        part.attach(table.title, labels)
    return part


def _locate(table: Table, encoding: dict[str, Any], needed: list[str]) -> dict[str, int]:
    """By name where both tables have names, and else by position."""
    if table.has_header and encoding["has_header"]:
        found = {name: it for name in needed if (it := table.find(name)) is not None}
        # Two training columns that differ only in case cannot share one column here.
        shared = Counter(found.values())
        found = {
            name: it for name, it in found.items() if shared[it] == 1 or name == table.names[it]
        }
        if absent := [name for name in needed if name not in found]:
            raise InputError(
                f"{table.title} lacks the training data's column{'s' * (len(absent) > 1)} "
                f"{some(map(quoted, absent))}. {table.list_columns()}"
            )
        return found
    wanted, target = set(needed), set(encoding["target"])
    layouts = (
        encoding["columns"],
        [name for name in encoding["columns"] if name not in target],
        [name for name in encoding["columns"] if name in wanted],
    )
    fitting = [layout for layout in layouts if wanted <= set(layout)]
    for layout in fitting:
        if len(layout) == len(table.names):
            return {name: position for position, name in enumerate(layout)}
    widths = " or ".join(str(width) for width in sorted({len(layout) for layout in fitting}))
    raise InputError(
        f"{table.title} has {counted(len(table.names), 'column')}, but it needs {widths}, in the "
        "training data's order. Columns are matched by name only when both tables have a header."
    )

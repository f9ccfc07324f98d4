"""Scanning a set of rows, and refusing or dropping those that a search cannot use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from knnsweep.api.readers import reader_of
from knnsweep.datasets.data import Data
from knnsweep.datasets.named import NAMED_SETS
from knnsweep.datasets.wording import counted
from knnsweep.engine.runner import Runner
from knnsweep.engine.scan import Flaw, Scan, scan
from knnsweep.errors import InputError
from knnsweep.kernels.hashing import LARGEST_VALUE
from knnsweep.method.reading import KeptRows, Reader

_SET_NAMES = {"train": "training rows", "test": "test rows"}


class Inspected(NamedTuple):
    """A set of rows that a search can use."""

    reader: Reader
    scan: Scan
    kept: np.ndarray | None
    """The original row numbers, if some were dropped."""

    @property
    def has_gaps(self) -> bool:
        return self.kept is None and len(self.scan.gap_rows) > 0

    def without_dropped(self, labels: Any) -> Any:
        return labels if labels is None or self.kept is None else labels[self.kept]


def inspect_data(data: Data, runner: Runner, missing: str) -> dict[str, Inspected]:
    """The training set as "train", and any test set as "test"."""
    is_named = data.source is not None and data.source.get("source") in NAMED_SETS
    sets = {}
    for name, rows in (("train", data.train), ("test", data.test)):
        if rows is not None:
            reader = reader_of(rows, runner, is_private=is_named)
            sets[name] = inspect(reader, runner, missing, _SET_NAMES[name], data.feature_names)
    return sets


def inspect(
    reader: Reader, runner: Runner, missing: str, name: str, columns: Sequence[str] | None = None
) -> Inspected:
    found = scan(reader, runner)
    if flaw := found.first_unusable:
        raise InputError(
            f"The {name} hold {flaw.value:g} {_place(flaw, columns)}. "
            f"Features must be finite, and at most {LARGEST_VALUE:g} in size."
        )
    if found.first_gap and missing == "error":
        remedy = "Use missing='mean' to fill gaps, or missing='drop' to drop those rows."
        if name == "queries":
            remedy = "Fill or remove them, or use a model made with missing='mean'."
        raise InputError(
            f"The {name} hold NaN {_place(found.first_gap, columns)} "
            f"(gaps in {counted(len(found.gap_rows), 'row')}). {remedy}"
        )
    if not (found.first_gap and missing == "drop"):
        return Inspected(reader, found, None)
    kept = np.delete(np.arange(reader.shape[0], dtype=np.int32), found.gap_rows)
    if len(kept) == 0:
        raise InputError(f"All the {name} have a gap, so none is left. Use missing='mean'.")
    return Inspected(KeptRows(reader, kept), found, kept)


def _place(flaw: Flaw, columns: Sequence[str] | None) -> str:
    name = f" ({columns[flaw.column]!r})" if columns else ""
    return f"in row {flaw.row}, column {flaw.column}{name}"

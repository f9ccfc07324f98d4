"""What a scan of the features means: errors, rows to drop, a fingerprint and hints."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knnsweep.datasets.wording import counted
from knnsweep.engine.runner import Runner
from knnsweep.engine.scan import Flaw, Scan, scan
from knnsweep.errors import InputError
from knnsweep.kernels.hashing import LARGEST_VALUE
from knnsweep.method.reading import KeptRows, Reader

_DOMINANT_SHARE = 0.9
_MOST_ROWS_COMPARED = 20_000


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


def digest(*parts: Any) -> str:
    """Of arrays, and of values that ``repr`` shows in full."""
    hashed = blake2b(digest_size=16)
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        hashed.update(repr((part.shape, part.dtype.str) if is_array else part).encode())
        hashed.update(np.ascontiguousarray(part).data if is_array else b"")
    return hashed.hexdigest()


def gap_notes(sets: dict[str, Inspected]) -> list[str]:
    return [
        f"{len(own.scan.gap_rows):,} {'training' if name == 'train' else name} rows have a gap, "
        + ("filled with each cell's training mean." if own.kept is None else "and were dropped.")
        for name, own in sets.items()
        if len(own.scan.gap_rows)
    ]


def duplicate_notes(train: Scan, test: Scan | None, has_folds: bool) -> list[str]:
    notes = []
    if test is not None and len(test.hashes) and len(train.hashes):
        step = -(-len(test.hashes) // _MOST_ROWS_COMPARED)
        if count := _count_among(test.hashes[::step], train.hashes):
            notes.append(
                f"{'About ' * (step > 1)}{count * step:,} of {len(test.hashes):,} test rows "
                "duplicate a training row. They flatter small k: remove them for an honest score."
            )
    if has_folds and (count := len(train.hashes) - len(pd.unique(train.hashes))):
        notes.append(
            f"{count:,} of {len(train.hashes):,} training rows duplicate an earlier row. "
            "Copies on both sides of a fold flatter small k."
        )
    return notes


def _count_among(few: np.ndarray, many: np.ndarray) -> int:
    """Hashes are uniform, so a table of their low bits rules out most of ``many`` at once."""
    table = np.zeros(1 << (32 * len(few)).bit_length(), bool)
    table[few.view(np.int64) & len(table) - 1] = True
    suspects = many[table.take(many.view(np.int64) & len(table) - 1)]
    return int(pd.Index(few).isin(suspects).sum())


def dominance_notes(train: Scan, columns: Sequence[str] | None) -> list[str]:
    """A feature's share of the variance is its share of the mean squared distance."""
    frame = train.sample
    if frame.shape[1] < 2:
        return []
    if train.first_gap:
        counts = np.maximum((frame == frame).sum(axis=0), 1)
        centred = np.nan_to_num(frame - np.nansum(frame, axis=0) / counts)
    else:
        centred = frame - frame.mean(axis=0)
    centred /= max(centred.max(), -centred.min()) or 1.0
    variances = np.einsum("ij,ij->j", centred, centred)
    column = int(variances.argmax())
    if variances[column] <= _DOMINANT_SHARE * variances.sum():
        return []
    name = repr(columns[column]) if columns else column
    share = min(variances[column] / variances.sum(), 0.99)
    return [
        f"Unscaled, feature {name} dominates the distance, with about {share:.0%} of the variance. "
        "Sweep scale=['none', 'standard'] to see what the other features add."
    ]

"""Labels as numbers. All work in pieces, since numpy and pandas widen what they are given."""

from typing import Any

import numpy as np
import pandas as pd

from knnsweep.method.slicing import spans

_AT_ONCE = 2**16


def distinct_values(values: np.ndarray) -> np.ndarray:
    """Sorted."""
    if _is_small_count(values):
        return np.flatnonzero(count_classes(values, int(values.max()) + 1)).astype(values.dtype)
    found = [pd.unique(values[some]) for some in spans(len(values), 16 * _AT_ONCE)]
    return np.unique(np.concatenate(found))


def number_values(*arrays: np.ndarray) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each value's place among the sorted distinct values, as one array, and those values."""
    known = np.unique(np.concatenate([distinct_values(values) for values in arrays]))
    codes, start = np.empty(sum(map(len, arrays)), np.int32), 0
    for values in arrays:
        is_small = _is_small_count(values)
        table = known.searchsorted(np.arange(int(values.max()) + 1)) if is_small else None
        for some in spans(len(values), _AT_ONCE):
            piece = values[some]
            found = known.searchsorted(piece) if table is None else table.take(piece)
            codes[start : start + len(piece)] = found
            start += len(piece)
    return codes, tuple(known.tolist())


def count_classes(codes: np.ndarray, n_classes: int) -> np.ndarray:
    pieces = (codes[some] for some in spans(len(codes), max(_AT_ONCE, n_classes)))
    counts = (np.bincount(piece.astype(np.intp), minlength=n_classes) for piece in pieces)
    return sum(counts, np.zeros(n_classes, np.int64))


def _is_small_count(values: np.ndarray) -> bool:
    """Whether the values can index a table, which is quicker than hashing or searching."""
    return values.dtype.kind in "iu" and values.min() >= 0 and values.max() < len(values)

"""Labels as numbers. All work in pieces, since numpy and pandas widen what they are given."""

from collections.abc import Callable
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
        place: Callable[[np.ndarray], np.ndarray] = known.searchsorted
        if _is_small_count(values):
            place = place(np.arange(int(values.max()) + 1)).astype(np.int32).take
        for some in spans(len(values), _AT_ONCE):
            codes[start : start + len(values)][some] = place(values[some])
        start += len(values)
    return codes, tuple(known.tolist())


def count_classes(codes: np.ndarray, n_classes: int) -> np.ndarray:
    stretches = spans(len(codes), max(_AT_ONCE, n_classes))
    pieces = (codes[some].astype(np.intp, copy=False) for some in stretches)
    counts = (np.bincount(piece, minlength=n_classes) for piece in pieces)
    return sum(counts, np.zeros(n_classes, np.int64))


def _is_small_count(values: np.ndarray) -> bool:
    """Whether the values can index a table, which is quicker than hashing or searching."""
    return values.dtype.kind in "iu" and values.min() >= 0 and values.max() < len(values)

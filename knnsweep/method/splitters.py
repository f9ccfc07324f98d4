"""Folds from a scikit-learn splitter, or from a list of (training rows, held-out rows)."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from knnsweep.errors import InputError

Pair = tuple[np.ndarray, np.ndarray]


def split_with(splitter: Any, targets: np.ndarray, groups: np.ndarray | None) -> Iterator[Pair]:
    with warnings.catch_warnings():
        # A rare class is simply absent from some folds, which every score allows for.
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        try:
            yield from splitter.split(np.empty((len(targets), 0)), targets, groups)
        except ValueError as error:
            raise InputError(f"cv={splitter!r} cannot split this data: {error}") from None


def checked_pairs(cv: Any, targets: np.ndarray, groups: np.ndarray | None) -> Iterator[Pair]:
    """The row numbers of each fold of ``cv``. A fold that would leak is refused."""
    pairs = split_with(cv, targets, groups) if hasattr(cv, "split") else cv
    for fold, pair in enumerate(pairs):
        yield _checked(pair, fold, len(targets), groups)


def _checked(pair: Any, fold: int, n_rows: int, groups: np.ndarray | None) -> Pair:
    rows = np.arange(n_rows)
    try:
        train, held_out = (rows[np.asarray(side)] if len(side) else rows[:0] for side in pair)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"Fold {fold} of cv is not a pair of row numbers: {error}.") from None
    if len(train) == 0 or len(held_out) == 0:
        raise InputError(f"Fold {fold} of cv has no training rows or no held-out rows.")
    if np.bincount(np.concatenate([train, held_out])).max() > 1:
        raise InputError(f"Fold {fold} of cv names a row twice. A row may be on one side, once.")
    if groups is not None and np.isin(groups[held_out], groups[train]).any():
        raise InputError(
            f"Fold {fold} of cv has a group on both sides. Use a splitter that keeps groups "
            "whole, such as GroupKFold, or a number of folds."
        )
    return train, held_out

"""The fold of each row, exactly as scikit-learn's k-fold splitters draw it.

Those without groups are drawn here, because importing scikit-learn takes longer than many
sweeps. A ``seed`` of None keeps the order of the rows.
"""

import numpy as np

from knnsweep.method.splitters import split_with


def fold_sizes(n_rows: int, count: int) -> list[int]:
    return [n_rows // count + (fold < n_rows % count) for fold in range(count)]


def plain_folds(n_rows: int, count: int, seed: int | None) -> np.ndarray:
    """``KFold``: each fold is a run of the shuffled rows."""
    order = slice(None) if seed is None else np.random.RandomState(seed).permutation(n_rows)
    folds = np.empty(n_rows, np.int32)
    folds[order] = np.arange(count, dtype=np.int32).repeat(fold_sizes(n_rows, count))
    return folds


def stratified_folds(classes: np.ndarray, count: int, seed: int | None) -> np.ndarray:
    """``StratifiedKFold``: the folds take a row in turn, going through one class after another."""
    random = None if seed is None else np.random.RandomState(seed)
    folds, taken = np.empty(len(classes), np.int32), 0
    for rows in _rows_by_class(classes):
        own = np.arange(taken, taken + len(rows), dtype=np.int32) % count
        own.sort()
        if random is not None:
            random.shuffle(own)
        folds[rows] = own
        taken += len(rows)
    return folds


def grouped_folds(
    targets: np.ndarray, groups: np.ndarray, stratified: bool, count: int, seed: int | None
) -> np.ndarray:
    """``StratifiedGroupKFold`` or ``GroupKFold``. A fold may get no row."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    kind = StratifiedGroupKFold if stratified else GroupKFold
    splitter = kind(count, shuffle=seed is not None, random_state=seed)
    folds = np.empty(len(targets), np.int32)
    for fold, (_, held_out) in enumerate(split_with(splitter, targets, groups)):
        folds[held_out] = fold
    return folds


def _rows_by_class(classes: np.ndarray) -> list[np.ndarray]:
    """The ascending rows of each class, with the classes in the order that they first appear."""
    sizes = np.bincount(classes)
    # numpy sorts narrow integers in linear time.
    order = classes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    ends = zip(sizes.cumsum().tolist(), sizes.tolist(), strict=True)
    members = [order[end - size : end] for end, size in ends if size]
    return sorted(members, key=lambda rows: rows[0])

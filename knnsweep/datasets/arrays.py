"""Data from what is passed to `sweep`."""

from functools import partial
from typing import Any

import numpy as np

from knnsweep.datasets.data import Data
from knnsweep.datasets.labels import Labels, as_labels, check_label_shape
from knnsweep.datasets.rows import Rows, as_rows, is_instance
from knnsweep.errors import InputError


def as_data(X: Any, y: Any = None, *, test: Any = None, groups: Any = None) -> Data:
    """Check shapes and labels. Arrays of features are neither copied nor read."""
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a pair: test=(X_test, y_test).")
    if isinstance(X, Data):
        if y is not None:
            raise InputError("This data already has its target. Leave y out.")
        return _extended(X, test, groups)
    if isinstance(X, str):
        raise InputError(f"Expected data, not the text {X!r}. Pass knnsweep.load({X!r}).")
    if y is None:
        raise InputError("The target is missing. Pass y after X, or pass what `load` returns.")
    train = _features(X)
    return _extended(Data(train, _labels(y, "y", len(train))), test, groups)


def _extended(data: Data, test: Any, groups: Any) -> Data:
    # `source` would find the data without these additions, so it no longer describes it.
    if test is not None:
        rows = _features(test[0])
        labels = as_labels(test[1], "y_test", len(rows))
        check_same_kind(data.labels, labels)
        data = data.with_changes(test=rows, test_labels=labels, source=None)
    if groups is not None:
        data = data.with_changes(group_labels=as_groups(groups, len(data.train)), source=None)
    return data


def _features(X: Any) -> Rows:
    """Beside a target, a one-dimensional X can only be a single feature."""
    if isinstance(X, list | tuple) and X and np.isscalar(X[0]):
        X = np.asarray(X)
    if getattr(X, "ndim", None) == 1:
        X = (X if is_instance(X, "dask.array", "Array") else np.asarray(X))[:, None]
    return as_rows(X)


def _labels(values: Any, name: str, rows: int) -> Labels:
    if is_instance(values, "dask.array", "Array") and not np.isnan(values.shape).any():
        check_label_shape(values.shape, name, rows)
        return partial(as_labels, values, name, rows)
    return as_labels(values, name, rows)


def as_groups(values: Any, rows: int) -> np.ndarray:
    groups = as_labels(values, "groups", rows)
    if groups.ndim != 1:
        raise InputError(f"groups has shape {groups.shape}. Give one group for each row.")
    return groups


def check_same_kind(labels: np.ndarray, test_labels: np.ndarray) -> None:
    """The class "1" never equals the class 1, so every test row would count as wrong."""
    if labels.shape[1:] != test_labels.shape[1:]:
        raise InputError(
            f"The training targets have shape {labels.shape} and the test targets "
            f"{test_labels.shape}. Give both the same number of columns."
        )
    if (labels.dtype.kind == "U") != (test_labels.dtype.kind == "U"):
        raise InputError(
            f"Training targets such as {labels[0].tolist()!r} cannot be compared with test targets "
            f"such as {test_labels[0].tolist()!r}. Make both text, or both numbers."
        )

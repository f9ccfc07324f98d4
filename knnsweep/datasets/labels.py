"""Targets and groups as plain numpy arrays that keep their values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnsweep.datasets.rows import is_instance
from knnsweep.errors import InputError

Labels = np.ndarray | Callable[[], np.ndarray]


@dataclass
class ReadLabels:
    """Targets or groups from a file. `merged` objects if reading by value made one of 01 and 1."""

    values: np.ndarray
    merged: str = ""

    def as_groups(self) -> np.ndarray:
        if self.merged:
            raise InputError(self.merged)
        return self.values


def as_labels(values: Any, name: str, rows: int) -> np.ndarray:
    """Booleans, integers, floats or strings, one (or one row of numbers) for each of `rows`."""
    labels = to_numpy(values)
    check_label_shape(labels.shape, name, rows)
    gaps = gaps_in(labels)
    if gaps.any():
        raise InputError(
            f"{name} has no value in {gaps.sum():,} of its rows, first at position "
            f"{gaps.argmax()}. Drop those rows first."
        )
    labels = _plain(labels, name)
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError(f"{name} holds an infinite value. Drop or correct that row.")
    if labels.ndim == 2 and labels.dtype.kind == "U":
        raise InputError(
            f"{name} has {labels.shape[1]} columns of text. Several targets must all be numbers; "
            "sweep one column of classes at a time."
        )
    return labels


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


def to_numpy(values: Any) -> np.ndarray:
    """An array in which a single column is one-dimensional, and a gap is None or NaN."""
    if is_instance(values, "numpy.ma", "MaskedArray"):
        values = values.tolist()
    # numpy would turn the NaN in ["a", nan] into the word "nan".
    labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def check_label_shape(shape: tuple[int, ...], name: str, rows: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != rows or 0 in shape[1:]:
        raise InputError(
            f"{name} has shape {shape}, but there are {rows:,} rows of features. "
            "Give one value for each row."
        )


def gaps_in(labels: np.ndarray) -> np.ndarray:
    """Which rows lack a value."""
    if labels.dtype.kind in "biuSU":
        return np.zeros(len(labels), bool)
    if labels.dtype.kind == "f":
        gaps = np.isnan(labels)
    else:
        import pandas as pd

        gaps = pd.isna(labels.astype(object))
    return gaps.any(axis=1) if gaps.ndim == 2 else gaps


def _plain(labels: np.ndarray, name: str) -> np.ndarray:
    if labels.dtype.kind in "biufU":
        return labels.astype(labels.dtype.newbyteorder("="), copy=False)
    if labels.dtype.kind in "Mm":
        return labels.astype(str)
    from pandas.api.types import infer_dtype

    labels = labels.astype(object)
    kind = infer_dtype(labels.ravel())
    if kind == "bytes":
        return np.strings.decode(labels.astype(bytes), "utf-8", "replace")
    if kind in ("boolean", "integer"):
        return np.array(labels.tolist())
    if kind in ("floating", "mixed-integer-float", "decimal"):
        return labels.astype(np.float64)
    if kind in ("string", "date", "datetime", "period", "interval", "empty"):
        return labels.astype(str)
    types = ", ".join(sorted({type(value).__name__ for value in labels.ravel()}))
    raise InputError(f"{name} must be all text or all real numbers, but it holds {types}.")

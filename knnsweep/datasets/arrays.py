"""Data from what is passed to `sweep`."""

from functools import partial
from typing import Any

import numpy as np

from knnsweep.datasets.data import Data
from knnsweep.datasets.labels import Labels, as_labels, check_label_shape, to_numpy
from knnsweep.datasets.options import Choice
from knnsweep.datasets.parts import Part
from knnsweep.datasets.rows import Rows, as_rows, collected, is_instance
from knnsweep.errors import InputError


def as_data(X: Any, y: Any = None, *, test: Any = None, groups: Any = None) -> Data:
    """Check shapes and labels. Arrays of features are neither copied nor read.

    A DataFrame is encoded as a file's table is, and `y` and `groups` may name its columns.
    """
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a pair: test=(X_test, y_test).")
    if isinstance(X, Data):
        if y is not None:
            raise InputError("This data already has its target. Leave y out.")
        data = _with_groups(X, groups)
    elif isinstance(X, str) or hasattr(X, "__fspath__"):
        raise InputError(f"Expected data, not a name or path. Pass knnsweep.load({str(X)!r}).")
    elif y is None:
        raise InputError("The target is missing. Pass y after X, or pass what `load` returns.")
    elif _is_frame(X):
        data = _frame_data(X, y, groups)
    else:
        train = _features(X)
        data = _with_groups(Data(train, _labels(y, "y", len(train))), groups)
    if test is None:
        return data
    # `source` would find the data without this test set, so it no longer describes it.
    return _test_part(test[0], test[1], data).as_test_of(data).with_changes(source=None).collected()


def as_queries(X: Any, encoding: dict[str, Any] | None) -> Rows:
    """Rows to label. A DataFrame's columns are matched by name to a table's `encoding`."""
    return collected(_matched(X, encoding, "X").rows)


def _is_frame(X: Any) -> bool:
    return is_instance(X, "pandas", "DataFrame")


def _frame_data(frame: Any, y: Any, groups: Any) -> Data:
    from knnsweep.datasets.tables.fitting import training_part
    from knnsweep.datasets.tables.typed import frame_table

    def column_or_values(given: Any, name: str) -> Any:
        if isinstance(given, str | int | None):
            return given
        if (
            isinstance(given, list)
            and len(given) != len(frame)
            and all(it in frame for it in given)
        ):
            return given
        _check_alignment(frame, given, name)
        return to_numpy(given)

    copied = [*_copied_columns(frame, y), *_copied_columns(frame, groups)]
    choice = Choice(column_or_values(y, "y"), column_or_values(groups, "groups"), ignore=copied)
    part = training_part(frame_table(frame, "X"), choice, progress=False)
    part.notes += [f"Left out column {name!r} of X, which is also y or groups." for name in copied]
    return part.as_data(from_table=True).collected()


def _copied_columns(frame: Any, values: Any) -> list[str]:
    """In sweep(frame, frame["label"]), the target would otherwise be among its own features."""
    if is_instance(values, "pandas", "Series"):
        values = values.to_frame(values.name)
    if not _is_frame(values):
        return []
    names = [name for name in values.columns if isinstance(name, str) and name in frame.columns]
    return [name for name in names if frame[name].equals(values[name])]


def _check_alignment(frame: Any, values: Any, name: str) -> None:
    """The same index in another order means that one of the two was sorted or shuffled alone."""
    if not (_is_frame(values) or is_instance(values, "pandas", "Series")):
        return
    ours, theirs = frame.index, values.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all():
        raise InputError(
            f"{name} has the index of its features in another order, and rows are paired by "
            f"position. Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy()."
        )


def _with_groups(data: Data, groups: Any) -> Data:
    if groups is None:
        return data
    if not isinstance(groups, str | int):
        return data.with_groups(groups)
    if data.source is None:
        raise InputError(
            f"groups={groups!r} names a column, but arrays have none. Pass the values."
        )
    from knnsweep.datasets.loading import load

    arguments: dict[str, Any] = data.source | {"groups": groups}
    return load(**arguments)


def _test_part(X: Any, y: Any, data: Data) -> Part:
    if isinstance(y, str) and _is_frame(X):
        if y not in X.columns:
            raise InputError(f"X_test has no column {y!r}.")
        y = X[y]
    if _is_frame(X):
        _check_alignment(X, y, "y_test")
    is_one_feature = getattr(X, "ndim", None) == 1 or isinstance(X, list | tuple)
    part = _matched(_features(X) if is_one_feature else X, data.encoding, "X_test")
    if _is_frame(X):
        part.attach("X_test", y)
    else:
        part.labels = as_labels(y, "y_test", len(part.rows))
    return part


def _matched(X: Any, encoding: dict[str, Any] | None, title: str) -> Part:
    if not (_is_frame(X) and encoding is not None and encoding["kind"] == "table"):
        return Part(as_rows(X))
    from knnsweep.datasets.tables.matching import matched_part
    from knnsweep.datasets.tables.typed import frame_table

    return matched_part(frame_table(X, title), encoding, with_target=False, progress=False)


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

"""A data set, ready to sweep."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from knnsweep.datasets.addresses import Address
from knnsweep.datasets.labels import Labels, as_groups
from knnsweep.datasets.rows import Rows, collected
from knnsweep.datasets.wording import counted
from knnsweep.errors import InputError

if TYPE_CHECKING:
    import dask.array as da


class _Deferred:
    """A field that may be given as a function, which is called on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, data: Data, value: Labels | None) -> None:
        vars(data)[self.name] = value

    def __get__(self, data: Data | None, owner: type) -> Any:
        if data is None:
            return None  # dataclasses ask the class for the field's default
        if callable(vars(data)[self.name]):
            vars(data)[self.name] = vars(data)[self.name]()
        return vars(data)[self.name]


@dataclass(eq=False, repr=False)
class Data:
    """Training rows with their targets, and perhaps a test set and groups. `load` makes one.

    Attributes
    ----------
    X, y, X_test, y_test, groups : dask.array.Array or None
        Lazy, chunked views. A gap in the features is NaN.
    train, test : Rows
        The features, for reading by row range.
    labels, test_labels, group_labels : numpy.ndarray or None
        In their original values. A store's are read on first use.
    image_shape : tuple of int or None
        The shape of one row, where rows are images.
    feature_names : tuple of str or None
    from_table : bool
        Whether gaps are filled, and not refused, by default.
    encoding : dict or None
        How a table's columns became features.
    source : dict or None
        Arguments with which `load` finds this data again.
    notes : tuple of str
        What was encoded, dropped or left out.

    Examples
    --------
    >>> import knnsweep as ks
    >>> digits = ks.load("digits")
    >>> digits.X.shape, digits.image_shape
    ((1797, 64), (8, 8))
    """

    train: Rows
    labels: _Deferred = _Deferred()
    test: Rows | None = None
    test_labels: _Deferred = _Deferred()
    group_labels: _Deferred = _Deferred()
    image_shape: tuple[int, ...] | None = None
    feature_names: tuple[str, ...] | None = None
    from_table: bool = False
    encoding: dict[str, Any] | None = None
    source: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, rows in (("training", self.train), ("test", self.test)):
            if rows is not None and 0 in rows.shape:
                raise InputError(
                    f"The {name} set has {rows.shape[0]} rows and {rows.shape[1]} features. "
                    "It needs at least one of each."
                )
        if self.test is not None and self.test.shape[1] != self.train.shape[1]:
            raise InputError(
                f"The test set has {self.test.shape[1]} features, but the training set has "
                f"{self.train.shape[1]}. Give both the same columns."
            )
        if self.image_shape is None and len(self.train.row_shape) > 1:
            self.image_shape = self.train.row_shape

    @property
    def X(self) -> da.Array:
        return _lazy(self.train)

    @property
    def y(self) -> da.Array:
        return _lazy(self.labels)

    @property
    def X_test(self) -> da.Array | None:
        return _lazy(self.test)

    @property
    def y_test(self) -> da.Array | None:
        return _lazy(self.test_labels)

    @property
    def groups(self) -> da.Array | None:
        return _lazy(self.group_labels)

    @property
    def has_groups(self) -> bool:
        """Whether there are groups, without reading them."""
        return vars(self)["group_labels"] is not None

    def with_changes(self, **changes: Any) -> Data:
        """A copy with other fields. Unlike `dataclasses.replace`, this reads no labels."""
        return Data(**vars(self) | changes)

    def with_groups(self, groups: Any) -> Data:
        """A copy with these groups, which `source` would not find again."""
        return self.with_changes(group_labels=as_groups(groups, len(self.train)), source=None)

    def collected(self) -> Data:
        """A copy in which rows that stream from an open file are in memory."""
        test = None if self.test is None else collected(self.test)
        return self.with_changes(train=collected(self.train), test=test)

    def to_zarr(self, path: Address, *, progress: bool | None = None) -> Data:
        """Store everything, block by block, and return the stored data.

        Parameters
        ----------
        path : str or path
            A folder or an fsspec URL. Only an earlier data store is ever replaced.
        progress : bool, optional
            By default a bar appears in a terminal when writing takes a while.

        Examples
        --------
        >>> import knnsweep as ks
        >>> path = getfixture("tmp_path") / "digits.zarr"
        >>> ks.load("digits").to_zarr(path).X.shape
        (1797, 64)
        """
        from knnsweep.datasets.stores import write_store

        return write_store(self, path, progress)

    def __repr__(self) -> str:
        rows, features = self.train.shape
        test = "" if self.test is None else f", {len(self.test):,} test rows"
        return "\n".join(
            [f"Data: {counted(rows, 'row')}, {counted(features, 'feature')}{test}", *self.notes]
        )


def _lazy(values: Rows | np.ndarray | None) -> Any:
    from knnsweep.datasets.dask_rows import dask_array_of, dask_array_of_labels

    if values is None:
        return None
    return dask_array_of(values) if isinstance(values, Rows) else dask_array_of_labels(values)

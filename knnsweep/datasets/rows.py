"""A feature matrix that hands out ranges of rows, wherever it is kept."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from math import prod
from typing import Any

import numpy as np

from knnsweep.datasets.limits import BLOCK_BYTES, check_columns, check_dense_size
from knnsweep.errors import InputError


class Rows(ABC):
    """A picklable matrix of numbers. Trailing dimensions, as of images, are flattened.

    Attributes
    ----------
    shape, dtype
        Of the flattened matrix.
    row_shape
        Of one row before flattening.
    in_memory
        Whether pickling this carries the values, and not merely their address.
    read_overhead_bytes
        The memory one `read` may need beside the array it returns.
    chunk_rows, chunks_per_row
        The height of a stored chunk, and how many chunks there are for each row.
    """

    in_memory = False
    read_overhead_bytes = 0
    chunk_rows = 1
    chunks_per_row = 0.0

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if len(shape) < 2:
            raise InputError(
                f"Features need a row per sample and a column per feature, not shape {shape}. "
                "Use reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
            )
        if dtype.kind not in "biuf":
            raise InputError(
                f"Features must be real numbers, not {dtype}. "
                "Pass a DataFrame to have text columns one-hot encoded."
            )
        self.row_shape = tuple(int(size) for size in shape[1:])
        self.shape = (int(shape[0]), prod(self.row_shape))
        self.dtype = _computable(dtype)
        check_columns(self.shape[1])

    def read(self, start: int, stop: int) -> np.ndarray:
        """Rows `start` to `stop`, C-contiguous. It may be a view: do not write to it."""
        start, stop, _ = slice(start, stop).indices(self.shape[0])
        if stop <= start:
            return np.empty((0, self.shape[1]), self.dtype)
        block = np.ascontiguousarray(self._read(start, stop), dtype=self.dtype)
        return block.reshape(stop - start, self.shape[1])

    @abstractmethod
    def _read(self, start: int, stop: int) -> np.ndarray: ...

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    @property
    def block_rows(self) -> int:
        """How many rows to move at a time."""
        return max(1, BLOCK_BYTES // max(1, self.shape[1] * self.dtype.itemsize))

    def blocks(self) -> Iterator[np.ndarray]:
        """Every row once, in order, in bounded memory."""
        for start in range(0, self.shape[0], self.block_rows):
            yield self.read(start, start + self.block_rows)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape[0]} x {self.shape[1]} {self.dtype}>"


class ArrayRows(Rows):
    """Rows of a numpy array, which is not copied."""

    in_memory = True

    def __init__(self, array: np.ndarray) -> None:
        super().__init__(array.shape, array.dtype)
        self.array = array

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self.array[start:stop]


class StreamedRows(Rows):
    """Rows that come in order from an open file. They are collected or stored, never swept."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, stream: Callable[[], Iterable[np.ndarray]]
    ) -> None:
        super().__init__(shape, dtype)
        self.stream = stream

    def blocks(self) -> Iterator[np.ndarray]:
        return (np.ascontiguousarray(block, self.dtype) for block in self._counted_blocks())

    def _read(self, start: int, stop: int) -> np.ndarray:
        result = np.empty((stop - start, self.shape[1]), self.dtype)
        low = 0
        for block in self._counted_blocks():
            part = block[max(start - low, 0) : max(stop - low, 0)]
            result[max(low - start, 0) :][: len(part)] = part
            low += len(block)
        return result

    def _counted_blocks(self) -> Iterator[np.ndarray]:
        count = 0
        for block in self.stream():
            count += len(block)
            if count > len(self):
                break
            yield block.reshape(len(block), self.shape[1])
        if count != len(self):
            raise InputError("The file changed while it was being read. Try again.")


def without_rows(rows: Rows, dropped: np.ndarray) -> Rows:
    """`rows` but for those where the mask `dropped` is set."""

    def stream() -> Iterator[np.ndarray]:
        start = 0
        for block in rows.blocks():
            yield block[~dropped[start : start + len(block)]]
            start += len(block)

    if not dropped.any():
        return rows
    return StreamedRows((int((~dropped).sum()), *rows.row_shape), rows.dtype, stream)


def collected(rows: Rows) -> Rows:
    """Streamed rows in memory; any others as they are."""
    if not isinstance(rows, StreamedRows):
        return rows
    return ArrayRows(rows.read(0, len(rows)).reshape(len(rows), *rows.row_shape))


def as_rows(array: Any) -> Rows:
    """Wrap a numpy, pandas, dask, xarray, zarr or scipy.sparse matrix of numbers."""
    if isinstance(array, Rows):
        return array
    if type(array) is np.ndarray and array.dtype != object:
        return ArrayRows(array)
    if is_instance(array, "xarray", "DataArray"):
        return as_rows(array.data)
    if is_instance(array, "dask.array", "Array"):
        from knnsweep.datasets.dask_rows import rows_of_dask_array

        return rows_of_dask_array(array)
    if is_instance(array, "zarr", "Array"):
        from knnsweep.datasets.zarr_rows import ZarrRows

        return ZarrRows(array)
    return ArrayRows(_as_numbers(array))


def is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance` without the import: nothing is an instance of a class not yet loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(array: Any) -> bool:
    return any(is_instance(array, "scipy.sparse", name) for name in ("sparray", "spmatrix"))


def _as_numbers(array: Any) -> np.ndarray:
    if is_sparse(array):
        check_dense_size(array.shape)
        return array.toarray()
    try:
        if is_instance(array, "pandas", "DataFrame"):
            return array.to_numpy(dtype=np.float64, na_value=np.nan)
        if is_instance(array, "numpy.ma", "MaskedArray"):
            return array.astype(np.float64).filled(np.nan)
        values = np.asarray(array)
        return values.astype(np.float64) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        raise InputError(f"Features must be a rectangular array of numbers: {error}.") from None


def _computable(dtype: np.dtype) -> np.dtype:
    """The nearest type that compiled kernels accept."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")

"""Between dask arrays and Rows, in both directions."""

import sys
from bisect import bisect_right
from itertools import accumulate, pairwise
from math import prod
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from knnsweep.datasets.rows import Rows, as_rows, is_instance
from knnsweep.errors import InputError


class DaskRows(Rows):
    """Rows that are computed, or fetched from the cluster that holds them, when they are read."""

    def __init__(self, array: da.Array) -> None:
        if np.isnan(array.shape).any():
            raise InputError(
                "The size of this dask array is unknown. Call its compute_chunk_sizes() first."
            )
        super().__init__(array.shape, array.dtype)
        self.array = array
        self.starts = [0, *accumulate(array.chunks[0])]
        self.on_cluster = "distributed" in sys.modules and _has_futures(array)
        # A band of chunks is computed whole, next to its input, and then joined.
        band = max(array.chunks[0]) * prod(self.row_shape) * array.dtype.itemsize
        self.read_overhead_bytes = 3 * band
        self.chunk_rows = max(1, *array.chunks[0])
        self.chunks_per_row = array.npartitions / max(1, len(self))

    def _read(self, start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, *self.row_shape), self.dtype)
        step = max(self.block_rows, max(self.array.chunks[0]))
        for low, high in pairwise([*self._cuts(start, stop, step), stop]):
            block[low - start : high - start] = self._compute(self.array[low:high])
        return block

    def _cuts(self, start: int, stop: int, step: int) -> list[int]:
        """Chunk boundaries at most `step` rows apart, so that no chunk is computed twice."""
        cuts = [start]
        while (cut := self.starts[bisect_right(self.starts, cuts[-1] + step) - 1]) < stop:
            cuts.append(cut)
        return cuts

    def _compute(self, part: da.Array) -> np.ndarray:
        if not self.on_cluster:
            return part.compute(scheduler="synchronous")
        from distributed import get_worker, worker_client

        try:
            get_worker()
        except ValueError:
            return part.compute()
        # This frees the worker's thread, which the tasks we wait for may need.
        with worker_client() as client:
            return client.compute(part).result()


def _has_futures(array: da.Array) -> bool:
    from distributed import futures_of

    return bool(futures_of(array))


def rows_of_dask_array(array: da.Array) -> Rows:
    """Go straight to the storage of an array that merely wraps it; else compute on demand."""
    layers = array.dask.layers
    original = f"original-{array.name}"
    if set(layers) == {original, array.name}:
        wrapped = layers[original][original]
        if isinstance(wrapped, _Sliceable):
            return wrapped.rows
        if is_instance(wrapped, "zarr", "Array"):
            return as_rows(wrapped)
    return DaskRows(array)


def dask_array_of(rows: Rows) -> da.Array:
    # A name drawn from the address would let a cluster answer with blocks of older content.
    return da.from_array(
        _Sliceable(rows),
        chunks=(rows.block_rows, -1),
        name=f"rows-{uuid4().hex}",
        fancy=False,
        meta=np.empty((0, 0), rows.dtype),
    )


def dask_array_of_labels(labels: np.ndarray) -> da.Array:
    return da.from_array(labels, chunks={0: 2**20}, name=f"labels-{uuid4().hex}")


class _Sliceable:
    """What `dask.array.from_array` needs of Rows."""

    ndim = 2

    def __init__(self, rows: Rows) -> None:
        self.rows, self.shape, self.dtype = rows, rows.shape, rows.dtype

    def __getitem__(self, index: tuple[Any, Any]) -> np.ndarray:
        rows, columns = index
        wanted = range(self.shape[0])[rows]
        if isinstance(wanted, int):
            return self.rows.read(wanted, wanted + 1)[0, columns]
        ends = (wanted[0], wanted[-1]) if wanted else (0, -1)
        return self.rows.read(min(ends), max(ends) + 1)[:: wanted.step, columns][: len(wanted)]

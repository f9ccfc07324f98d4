"""Rows that stay in a zarr array until a worker reads them."""

import socket
from collections.abc import Iterator
from itertools import pairwise, product
from math import ceil, prod

import numpy as np
import zarr
from zarr.storage import FsspecStore, LocalStore, MemoryStore

from knnsweep.datasets.addresses import public
from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.rows import Rows
from knnsweep.errors import InputError, KnnsweepError

# zarr keeps a few kilobytes of bookkeeping for each chunk of a request, however small the chunk.
_BOOKKEEPING_BYTES = 16 * 2**10
# A request holds its chunks as stored, as decoded and as assembled, and zarr's thread may still
# hold all three of the request before it.
_COPIES = 6


class ZarrRows(Rows):
    """Rows of a zarr array with any chunks. Only the address is pickled."""

    def __init__(self, array: zarr.Array) -> None:
        super().__init__(array.shape, np.dtype(array.dtype))
        store = array.store
        self.store = LocalStore(store.root.absolute()) if isinstance(store, LocalStore) else store
        self.path = array.path
        self.zarr_format = array.metadata.zarr_format
        self.in_memory = isinstance(store, MemoryStore)
        self.request_shape, cost = _request(array.shape, array.chunks, array.dtype.itemsize)
        self.read_overhead_bytes = _COPIES * cost
        self.chunk_rows = min(array.chunks[0], max(1, len(self)))
        self.chunks_per_row = array.nchunks / max(1, len(self))

    @property
    def block_rows(self) -> int:
        # Reading part of a chunk costs as much as reading all of it. But the chunks of a store
        # that is split by column span all of its rows, and those need not fit in memory.
        whole_chunks = self.request_shape[0]
        rows = max(1, super().block_rows // whole_chunks) * whole_chunks
        row_bytes = max(1, self.shape[1] * self.dtype.itemsize)
        room = max(self.read_overhead_bytes // 2, 6 * BLOCK_BYTES)
        return min(rows, max(1, room // row_bytes))

    def _read(self, start: int, stop: int) -> np.ndarray:
        array = self._open()
        block = np.empty((stop - start, *self.row_shape), self.dtype)
        bounds = [(start, stop), *((0, size) for size in self.row_shape)]
        for rows, *columns in product(*map(_aligned_slices, bounds, self.request_shape)):
            place = slice(rows.start - start, rows.stop - start)
            try:
                block[place, *columns] = array[rows, *columns]
            except (RuntimeError, ValueError) as error:
                raise KnnsweepError(
                    f"Rows {rows.start} to {rows.stop} of {self._address} are damaged ({error}). "
                    "Write the store again."
                ) from error
        return block

    def _open(self) -> zarr.Array:
        # zarr reads an absent chunk as the fill value, so a worker that cannot see the store would
        # search rows of zeros. Opening it for each read turns that into an error.
        try:
            array = zarr.open_array(
                self.store, path=self.path, mode="r", zarr_format=self.zarr_format
            )
        except (OSError, zarr.errors.BaseZarrError):
            raise KnnsweepError(
                f"The host {socket.gethostname()} cannot see {self._address}. Put the data on a "
                "file system or an object store that every worker can read, or pass numpy arrays."
            ) from None
        refuse_pickles(array)
        if array.shape != (self.shape[0], *self.row_shape):
            raise KnnsweepError(
                f"{self._address} has shape {array.shape} on the host {socket.gethostname()}, "
                f"but had {(self.shape[0], *self.row_shape)} when it was loaded. Load it again."
            )
        return array

    @property
    def _address(self) -> str:
        store = self.store
        root = store.fs.unstrip_protocol(store.path) if isinstance(store, FsspecStore) else store
        return f"{public(str(root)).removeprefix('file://')}/{self.path}".rstrip("/")


def refuse_pickles(array: zarr.Array) -> None:
    """A store names its own codecs, and one of numcodecs' would run any code that a chunk holds."""
    metadata = array.metadata.to_dict()
    if "pickle" in str([metadata.get(key) for key in ("filters", "compressor", "codecs")]).lower():
        raise InputError(
            f"The zarr array {array.path!r} is pickled, and loading a pickle can run any code. "
            "Write it again with an ordinary compressor."
        )


def _request(
    shape: tuple[int, ...], chunks: tuple[int, ...], itemsize: int
) -> tuple[tuple[int, ...], int]:
    """The box of whole chunks to ask for at once, and its cost in bytes."""
    chunk_bytes = prod(chunks) * itemsize + _BOOKKEEPING_BYTES
    allowed = max(1, 2 * BLOCK_BYTES // chunk_bytes)
    counts: list[int] = []
    for size, chunk in zip(reversed(shape), reversed(chunks), strict=True):
        counts.insert(0, max(1, min(ceil(size / chunk), allowed // prod(counts))))
    box = tuple(count * chunk for count, chunk in zip(counts, chunks, strict=True))
    return box, prod(counts) * chunk_bytes


def _aligned_slices(bounds: tuple[int, int], step: int) -> Iterator[slice]:
    start, stop = bounds
    cuts = [start, *range((start // step + 1) * step, stop, step), stop]
    return (slice(low, high) for low, high in pairwise(cuts))

"""Reading chosen rows from wherever the features are kept."""

from threading import get_ident
from typing import Any, Protocol

import numpy as np

from knnsweep.kernels.hashing import hash_rows
from knnsweep.method.memo import Memo

RowNumbers = range | np.ndarray
"""Ascending and distinct."""


class Reader(Protocol):
    shape: tuple[int, int]
    in_memory: bool

    @property
    def block_rows(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray: ...


def as_floats(X: np.ndarray) -> np.ndarray:
    """float32 where that loses nothing, else float64. Kernels are compiled for these two."""
    X = np.ascontiguousarray(X, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64)
    # numba would compile each kernel again for a read-only array.
    return X if X.flags.writeable else X.copy()


def as_array(rows: RowNumbers) -> np.ndarray:
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop, rows.step, dtype=np.int32)
    return rows.astype(np.int32, copy=False)


def take(reader: Reader, rows: RowNumbers) -> np.ndarray:
    """Some rows as floats. Scattered rows are read in windows, so memory follows the result."""
    if len(rows) == 0:
        return as_floats(reader.read(0, 0))
    start, stop = int(rows[0]), int(rows[-1]) + 1
    if stop - start == len(rows):
        return as_floats(reader.read(start, stop))
    rows, window = as_array(rows), reader.block_rows
    is_near = start // window == (stop - 1) // window
    pieces = [rows] if is_near else np.split(rows, np.flatnonzero(np.diff(rows // window)) + 1)
    parts = [reader.read(int(p[0]), int(p[-1]) + 1).take(p - p[0], axis=0) for p in pieces]
    return as_floats(parts[0] if len(parts) == 1 else np.concatenate(parts))


def row_hashes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row's values, and its state as ``kernels.hashing`` names them."""
    hashes, states = np.empty(len(X), np.uint64), np.empty(len(X), np.uint8)
    hash_rows(as_floats(X), hashes, states)
    return hashes, states


class KeptRows:
    """A reader without some rows of another."""

    def __init__(self, reader: Reader, kept: np.ndarray) -> None:
        self.reader, self.kept = reader, kept
        self.shape = (len(kept), reader.shape[1])
        self.in_memory, self.block_rows = reader.in_memory, reader.block_rows

    def read(self, start: int, stop: int) -> np.ndarray:
        return take(self.reader, self.kept[start:stop])


class BandedRows:
    """A store with tall chunks. Each thread keeps the band of rows that it read last.

    Without that, every small read would decode its chunks again.
    """

    in_memory = False

    def __init__(self, reader: Reader, band_rows: int, block_rows: int) -> None:
        self.reader, self.shape = reader, reader.shape
        self.band_rows, self.block_rows = band_rows, block_rows
        self._held: dict[int, dict[int, np.ndarray]] = {}

    def read(self, start: int, stop: int) -> np.ndarray:
        firsts = range(start - start % self.band_rows, stop, self.band_rows)
        # Copies, since a view would keep its whole band alive.
        parts = [self._band(at)[max(start - at, 0) : stop - at].copy() for at in firsts]
        return parts[0] if len(parts) == 1 else np.concatenate([self.reader.read(0, 0), *parts])

    def _band(self, first: int) -> np.ndarray:
        own = next((held for held in list(self._held.values()) if first in held), {})
        self._held[get_ident()] = own  # frees the last band before the next is read
        if not own:
            own[first] = self.reader.read(first, first + self.band_rows)
        return own[first]

    def __reduce__(self) -> tuple[Any, ...]:
        return BandedRows, (self.reader, self.band_rows, self.block_rows)


class CachedRows:
    """A small stored matrix, read once by each process that needs it."""

    in_memory = False

    def __init__(self, reader: Reader) -> None:
        self.reader, self.shape, self.block_rows = reader, reader.shape, reader.shape[0]
        self._values = Memo(1)

    def read(self, start: int, stop: int) -> np.ndarray:
        return self._values.get(None, lambda: self.reader.read(0, self.shape[0]))[start:stop]

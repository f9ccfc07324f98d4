"""Arrays in memory, handed to workers on the same machine without passing through dask."""

from pathlib import Path
from typing import Any

import numpy as np

from knnsweep.errors import KnnsweepError
from knnsweep.method.reading import Reader


class SpooledRows:
    """Reads as ``reader`` does here. Its copies map one file, which all the workers share."""

    in_memory = True

    def __init__(self, reader: Reader, path: Path) -> None:
        self.reader, self.path = reader, path
        self.shape, self.block_rows = reader.shape, reader.block_rows
        try:
            with path.open("wb") as file:
                for start in range(0, self.shape[0], self.block_rows):
                    file.write(reader.read(start, start + self.block_rows).data)
        except OSError as error:
            raise KnnsweepError(
                f"The features could not be written to {path.parent} for the workers: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.reader.read(start, stop)

    def __reduce__(self) -> tuple[Any, ...]:
        return _MappedRows, (self.path, self.shape, self.read(0, 0).dtype, self.block_rows)


class _MappedRows:
    in_memory = True

    def __init__(
        self, path: Path, shape: tuple[int, int], dtype: np.dtype, block_rows: int
    ) -> None:
        self.path, self.shape, self.dtype, self.block_rows = path, shape, dtype, block_rows

    def read(self, start: int, stop: int) -> np.ndarray:
        # Copy-on-write, since kernels take only writable arrays. Nothing writes to it.
        return np.asarray(np.memmap(self.path, self.dtype, "c", shape=self.shape)[start:stop])

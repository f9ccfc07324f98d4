"""A float64 matrix product whose entries never depend on the other rows or columns.

BLAS picks its order of summation from the shapes, so equal rows could project to unequal values.
"""

import numpy as np

from knnsweep.kernels.jit import kernel
from knnsweep.kernels.lanes import DOUBLES, fma, load, load_one, splat, store

_ROWS = 6


def pack_columns(W: np.ndarray) -> np.ndarray:
    """W as (tiles of columns, rows, columns of a tile), padded with zeros."""
    padded = np.zeros((len(W), -(-W.shape[1] // DOUBLES) * DOUBLES))
    padded[:, : W.shape[1]] = W
    return np.ascontiguousarray(padded.reshape(len(W), -1, DOUBLES).transpose(1, 0, 2))


def project(X: np.ndarray, W: np.ndarray, origin: np.ndarray | None = None) -> np.ndarray:
    """(X - origin) @ W, for float32 or float64 X."""
    out = np.empty((len(X), W.shape[1]))
    origin = np.zeros(len(W)) if origin is None else origin
    multiply(np.ascontiguousarray(X), origin, pack_columns(W), out)
    return out


@kernel
def multiply(X: np.ndarray, origin: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    width, stride = len(origin), len(tiles) * DOUBLES
    shifted, sums = np.zeros((width, _ROWS)), np.empty((_ROWS, stride))
    for first in range(0, len(X), _ROWS):
        count = min(_ROWS, len(X) - first)
        for i in range(count):
            row = X[first + i]
            for j in range(width):
                shifted[j, i] = row[j] - origin[j]
        for tile in range(len(tiles)):
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
            for j in range(width):
                w, at = load(tiles, (tile * width + j) * DOUBLES), j * _ROWS
                s0, s1 = fma(w, load_one(shifted, at), s0), fma(w, load_one(shifted, at + 1), s1)
                s2 = fma(w, load_one(shifted, at + 2), s2)
                s3 = fma(w, load_one(shifted, at + 3), s3)
                s4 = fma(w, load_one(shifted, at + 4), s4)
                s5 = fma(w, load_one(shifted, at + 5), s5)
            for i, lanes in enumerate((s0, s1, s2, s3, s4, s5)):
                store(sums, i * stride + tile * DOUBLES, lanes)
        for i in range(count):
            target = out[first + i]
            for column in range(len(target)):
                target[column] = sums[i, column]

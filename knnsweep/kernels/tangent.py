"""The two-sided tangent distance: how close two images come when both may bend a little."""

from typing import Any

import numpy as np

from knnsweep.kernels.frames import MARGIN, Images, fill, offset, pick, record, size_of
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import DOUBLES, fma, larger, load, splat, store

# Chosen on the USPS training set alone.
STIFFNESS = 0.01
SMOOTHING = 0.65
"""The deviation of a Gaussian filter, in pixels."""

TANGENTS = 7
_SIDE = TANGENTS + 1
"""Vectors that describe a pixel: its tangents, then its value."""
_SIZE = 2 * TANGENTS + 1
"""The Gram matrix covers the query's tangents, the candidate's, and their difference."""
_TINY = 1e-300


def _gaussian_taps(sigma: float) -> tuple[float, ...]:
    """The weights at 0, 1 and 2 pixels of a five-pixel filter."""
    taps = np.exp(-((np.arange(3) / sigma) ** 2) / 2)
    return tuple(taps / (2 * taps.sum() - taps[0]))


_TAPS = _gaussian_taps(SMOOTHING)


@routine
def _blur(source: np.ndarray, target: np.ndarray, step: int) -> None:
    """Five symmetric taps, ``step`` apart. Only values near the frame's edge are scrap."""
    centre, near, far = splat(_TAPS[0]), splat(_TAPS[1]), splat(_TAPS[2])
    for at in range(2 * step, source.size - 2 * step, DOUBLES):
        inner = load(source, at - step) + load(source, at + step)
        outer = load(source, at - 2 * step) + load(source, at + 2 * step)
        store(target, at, fma(outer, far, fma(inner, near, load(source, at) * centre)))


@inline
def _smooth(frame: np.ndarray, spare: np.ndarray) -> None:
    _blur(frame, spare, DOUBLES)
    _blur(spare, frame, frame.shape[1] * DOUBLES)


@routine
def _describe_row(frame: np.ndarray, y: int, row: np.ndarray) -> None:
    """(width, _SIDE, 8): two shifts, rotation, scaling, two shears, thickening and the value."""
    height, width = size_of(frame)
    stride, v = frame.shape[1] * DOUBLES, y - (height - 1) / 2
    for x in range(width):
        at, u = offset(frame, y, x), x - (width - 1) / 2
        across = load(frame, at + DOUBLES) - load(frame, at - DOUBLES)
        down = load(frame, at + stride) - load(frame, at - stride)
        to = x * _SIDE * DOUBLES
        store(row, to, across)
        store(row, to + DOUBLES, down)
        store(row, to + 2 * DOUBLES, across * v - down * u)
        store(row, to + 3 * DOUBLES, across * u + down * v)
        store(row, to + 4 * DOUBLES, across * u - down * v)
        store(row, to + 5 * DOUBLES, across * v + down * u)
        store(row, to + 6 * DOUBLES, across * across + down * down)
        store(row, to + 7 * DOUBLES, load(frame, at))


@inline
def _entry(i: int, j: int) -> int:
    return (i * (_SIZE + 1) + j) * DOUBLES


@inline
def _add_four(gram: np.ndarray, at: int, a: Any, b: Any, c: Any, d: Any) -> None:
    store(gram, at, load(gram, at) + a)
    store(gram, at + DOUBLES, load(gram, at + DOUBLES) + b)
    store(gram, at + 2 * DOUBLES, load(gram, at + 2 * DOUBLES) + c)
    store(gram, at + 3 * DOUBLES, load(gram, at + 3 * DOUBLES) + d)


@routine
def _add_products(gram: np.ndarray, query: np.ndarray, row: np.ndarray) -> None:
    """Add a row of pixels to the upper triangle, outside the block of the query with itself."""
    for i in range(_SIZE):
        for j in range(0 if i < TANGENTS + 4 else 4, _SIDE, 4):
            a = b = c = d = splat(0.0)
            for x in range(len(row)):
                at = x * _SIDE * DOUBLES
                if i < TANGENTS:
                    left = splat(query[x, np.uint64(i)])
                else:
                    left = load(row, at + (i - TANGENTS) * DOUBLES)
                a = fma(left, load(row, at + j * DOUBLES), a)
                b = fma(left, load(row, at + (j + 1) * DOUBLES), b)
                c = fma(left, load(row, at + (j + 2) * DOUBLES), c)
                d = fma(left, load(row, at + (j + 3) * DOUBLES), d)
            _add_four(gram, _entry(i, TANGENTS + j), a, b, c, d)


@routine
def _describe_query(frame: np.ndarray, row: np.ndarray, query: np.ndarray, own: np.ndarray) -> None:
    """Fill ``query`` (height, width, _SIDE), and ``own`` with its block of the Gram matrix."""
    own[:] = 0.0
    for y in range(len(query)):
        _describe_row(frame, y, row)
        for x in range(len(row)):
            at = x * _SIDE * DOUBLES
            for i in range(_SIDE):
                query[y, x, i] = row[x, i, 0]
            for i in range(TANGENTS):
                for j in range(i, TANGENTS):
                    left, right = load(row, at + i * DOUBLES), load(row, at + j * DOUBLES)
                    store(own, _entry(i, j), fma(left, right, load(own, _entry(i, j))))


@routine
def _compare(frame: np.ndarray, query: np.ndarray, row: np.ndarray, gram: np.ndarray) -> None:
    """Complete a Gram matrix that holds the query's own block."""
    for y in range(len(query)):
        _describe_row(frame, y, row)
        for x in range(len(row)):
            at = (x * _SIDE + TANGENTS) * DOUBLES
            store(row, at, load(row, at) - query[y, x, TANGENTS])
        _add_products(gram, query[y], row)


@routine
def _unexplained(gram: np.ndarray, squares: np.ndarray) -> None:
    """Eliminate the tangents, which leaves the squared residual in the last entry."""
    for i in range(_SIZE - 1):
        # The floor serves a blank image, whose tangents are 0.
        store(gram, _entry(i, i), load(gram, _entry(i, i)) * (1 + STIFFNESS) + _TINY)
    for pivot in range(_SIZE - 1):
        for i in range(pivot + 1, _SIZE):
            ratio = load(gram, _entry(pivot, i)) / load(gram, _entry(pivot, pivot))
            for j in range(i, _SIZE):
                explained = ratio * load(gram, _entry(pivot, j))
                store(gram, _entry(i, j), load(gram, _entry(i, j)) - explained)
    store(squares, 0, larger(splat(0.0), load(gram, _entry(_SIZE - 1, _SIZE - 1))))


@kernel
def tangent_distances(
    queries: Images, candidates: Images, positions: np.ndarray, height: int, width: int
) -> np.ndarray:
    """(queries, shortlist) distances between smoothed images, inf where the position is -1.

    The square is the least of |difference - Σ aᵢtᵢ|² + STIFFNESS·Σ|aᵢtᵢ|² over both images'
    tangents t. The penalty also keeps the solve stable where the two sets nearly coincide.
    """
    distances = np.full(positions.shape, np.inf)
    shape = (height + 2 * MARGIN, width + 2 * MARGIN, DOUBLES)
    frame, spare = np.zeros(shape), np.zeros(shape)
    query, row = np.zeros((height, width, _SIDE)), np.zeros((width, _SIDE, DOUBLES))
    own, gram = np.zeros(_entry(_SIZE, 0)), np.zeros(_entry(_SIZE, 0))
    picks, squares = np.zeros(DOUBLES, np.int64), np.zeros(DOUBLES)
    for q in range(len(positions)):
        picks[:] = q
        fill(frame, queries, picks)
        _smooth(frame, spare)
        _describe_query(frame, row, query, own)
        for start in range(0, positions.shape[1], DOUBLES):
            if not pick(picks, positions[q], start):
                continue
            fill(frame, candidates, picks)
            _smooth(frame, spare)
            for at in range(0, gram.size, DOUBLES):
                store(gram, at, load(own, at))
            _compare(frame, query, row, gram)
            _unexplained(gram, squares)
            record(distances[q], positions[q], start, squares)
    return distances

"""Rows in the compact forms that estimates read: float32, int16 or bytes, in tiles of sixteen.

Each form first moves a row to the nearest point of a box or a ball. That can only bring two rows
closer, so an estimate stays safe however wild an outlier is, and nothing overflows.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.integer_lanes import add_folded, as_integers, side_by_side
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import (
    DOUBLES,
    SINGLES,
    fma,
    larger,
    load,
    load_doubles,
    nearest_whole,
    smaller,
    splat,
    square_root,
    store,
)
from knnsweep.kernels.transposing import trade_ones, transpose

_FLOAT_REACH = 2.0**40
WORD_RADIUS = 23000.0
"""Two rows within this radius have a squared distance that int32 holds."""
STRETCH, QUAD_REACH, QUAD_RADIUS = 16, 90, 178.0
"""Quads whose products are summed in 16 bits; the largest byte; and the radius of each half.

Two products of bytes within the reach cannot saturate, even with the reach added to one side.
Rounding lengthens a half's 32 values to 181 at most, so their sum of products fits in int16.
"""


class Packed(NamedTuple):
    tiles: np.ndarray
    """(tiles, steps, rows of a tile). A step holds as many features as fit in one element."""
    tags: np.ndarray
    """int32, padded to whole tiles. A row is barred to a query with the same tag."""
    squares: np.ndarray
    residues: np.ndarray
    """Each row's squared length, and how far rounding moved it, in the forms that need them."""


class Shifting(NamedTuple):
    """Rows on their way to ``(X - centre) * scale`` in float32, a tile at a time."""

    X: np.ndarray
    centre: np.ndarray
    scale: float
    lines: np.ndarray
    """(16, features) of working space."""
    tile: np.ndarray
    """(features, 16). In both, zeros pad the features to whole steps."""


@inline
def _shift(row: np.ndarray, centre: np.ndarray, scale: float, line: np.ndarray) -> None:
    reach = np.float32(_FLOAT_REACH)
    for j in range(len(centre)):
        line[j] = min(max(np.float32((row[j] - centre[j]) * scale), -reach), reach)


@routine
def _shift_tile(rows: Shifting, number: int, tile: np.ndarray) -> None:
    """The last row fills the last tile."""
    X, centre, scale, lines, _ = rows
    for lane in range(SINGLES):
        _shift(X[min(number * SINGLES + lane, len(X) - 1)], centre, scale, lines[lane])
    transpose(lines, tile)


@kernel
def shift_rows(X: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray) -> None:
    """The float32 values that ``pack_floats`` packs, as plain rows."""
    for r in range(len(X)):
        _shift(X[r], centre, scale, out[r])


@kernel
def pack_floats(rows: Shifting, packed: Packed) -> None:
    for number in range(len(packed.tiles)):
        _shift_tile(rows, number, packed.tiles[number])


@inline
def _feature(tile: np.ndarray, j: int) -> Any:
    return load(tile, j * SINGLES)


@kernel
def pack_words(rows: Shifting, packed: Packed) -> None:
    """Two int16 features in each int32, and each packed row's squared length."""
    tile, steps = rows.tile, packed.tiles.shape[1]
    # Rounding may lengthen a row by half the root of its width.
    radius = splat(WORD_RADIUS - 0.5 * np.sqrt(len(tile)))
    wide_shrinks, shrinks = np.empty(SINGLES), np.empty(SINGLES, np.float32)
    for number in range(len(packed.tiles)):
        _shift_tile(rows, number, tile)
        for half in range(0, SINGLES, DOUBLES):
            squares = splat(0.0)
            for at in range(half, tile.size, SINGLES):
                squares = fma(load_doubles(tile, at), load_doubles(tile, at), squares)
            store(wide_shrinks, half, smaller(radius / square_root(squares), 1.0))
        for lane in range(SINGLES):
            shrinks[lane] = wide_shrinks[lane]
        shrink, lengths = load(shrinks, 0), splat(np.int32(0))
        for step in range(steps):
            low = as_integers(nearest_whole(_feature(tile, 2 * step) * shrink))
            high = as_integers(nearest_whole(_feature(tile, 2 * step + 1) * shrink))
            pair = side_by_side(low, high, 16)
            store(packed.tiles, (number * steps + step) * SINGLES, pair)
            lengths = add_folded(lengths, pair, pair)
        store(packed.squares, number * SINGLES, lengths)


@inline
def _four_bytes(tile: np.ndarray, j: int, offset: int) -> Any:
    """The whole numbers in features j to j + 3, each with ``offset`` added, in one int32."""
    low = side_by_side(_level(tile, j, offset), _level(tile, j + 1, offset), 8)
    high = side_by_side(_level(tile, j + 2, offset), _level(tile, j + 3, offset), 8)
    return side_by_side(low, high, 16)


@inline
def _level(tile: np.ndarray, j: int, offset: int) -> Any:
    return as_integers(_feature(tile, j)) + offset


@kernel
def pack_bytes(rows: Shifting, packed: Packed) -> None:
    """Eight features in each int64, and how far rounding moved each row in all.

    A tile of eight holds the even or the odd rows of sixteen, as ``interleaved`` wants them.
    """
    tile, steps, halves = rows.tile, packed.tiles.shape[1], packed.tiles.view(np.int32)
    for number in range(len(packed.tiles) // 2):
        _shift_tile(rows, number, tile)
        residues = splat(np.float32(0))
        for j in range(len(tile)):
            values = smaller(larger(_feature(tile, j), 0.0), 255.0)
            store(tile, j * SINGLES, nearest_whole(values))
            residues = residues + abs(values - nearest_whole(values))
        store(packed.residues, number * SINGLES, residues)
        for step in range(steps):
            low = _four_bytes(tile, 8 * step, np.int64(0))
            even, odd = trade_ones(low, _four_bytes(tile, 8 * step + 4, np.int64(0)))
            store(halves, (2 * number * steps + step) * SINGLES, even)
            store(halves, ((2 * number + 1) * steps + step) * SINGLES, odd)


@inline
def _within_reach(tile: np.ndarray, j: int) -> Any:
    return smaller(larger(_feature(tile, j), -QUAD_REACH), QUAD_REACH)


@inline
def _round_half(tile: np.ndarray, first: int, end: int) -> tuple[Any, Any, Any]:
    """Bring half of a stretch, two features of each quad, within reach and radius, and round it.

    Returns each row's sum, squared length and squared rounding error.
    """
    sums = squares = errors = left = right = splat(np.float32(0))
    for j in range(first, end, 4):
        a, b = _within_reach(tile, j), _within_reach(tile, j + 1)
        left, right = fma(a, a, left), fma(b, b, right)
    shrink = smaller(splat(np.float32(QUAD_RADIUS)) / square_root(left + right), 1.0)
    for j in range(first, end, 4):
        a, b = _within_reach(tile, j) * shrink, _within_reach(tile, j + 1) * shrink
        left, right = nearest_whole(a), nearest_whole(b)
        store(tile, j * SINGLES, left)
        store(tile, (j + 1) * SINGLES, right)
        sums, squares = sums + (left + right), squares + fma(left, left, right * right)
        errors = errors + fma(a - left, a - left, (b - right) * (b - right))
    return sums, squares, errors


@kernel
def pack_quads(rows: Shifting, offset: int, packed: Packed) -> None:
    """Four bytes in each uint32, with each row's squared length and rounding error.

    The processor multiplies unsigned bytes by signed ones, so queries take the reach as their
    ``offset``. Each stretch of a row begins with the value that cancels that offset in its sums.
    """
    tile, at = rows.tile, 0
    for number in range(len(packed.tiles)):
        _shift_tile(rows, number, tile)
        squares, errors = splat(np.int32(0)), splat(np.float32(0))
        for first in range(0, len(tile), 4 * STRETCH):
            end = min(first + 4 * STRETCH, len(tile))
            low_sums, low_squares, low_errors = _round_half(tile, first, end)
            high_sums, high_squares, high_errors = _round_half(tile, first + 2, end)
            squares = squares + as_integers(low_squares + high_squares)
            errors = errors + (low_errors + high_errors)
            low, high = as_integers(low_sums * -QUAD_REACH), as_integers(high_sums * -QUAD_REACH)
            store(packed.tiles, at, side_by_side(low, high, 16))
            at += SINGLES
            for j in range(first, end, 4):
                store(packed.tiles, at, _four_bytes(tile, j, offset))
                at += SINGLES
        store(packed.squares, number * SINGLES, squares)
        store(packed.residues, number * SINGLES, square_root(errors))

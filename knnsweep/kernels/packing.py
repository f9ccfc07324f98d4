"""Rows in the compact forms that estimates read: float32, int16 or bytes, in transposed tiles.

Each form first moves a row to the nearest point of a box or a ball. That can only bring two rows
closer, so an estimate stays safe however wild an outlier is, and nothing overflows.
"""

from typing import Any

import numpy as np

from knnsweep.kernels.jit import inline, kernel
from knnsweep.kernels.lanes import SINGLES, floor, fma, larger, load, smaller, splat, store, total

_FLOAT_REACH = 2.0**40
WORD_RADIUS = 23000.0
"""Two rows within this radius have a squared distance that int32 holds."""
STRETCH, QUAD_REACH, QUAD_RADIUS = 16, 90, 178.0
"""Quads whose products are summed in 16 bits; the largest byte; and the radius of each half.

Two products of bytes within the reach cannot saturate, even with the reach added to one side.
Rounding lengthens a half's 32 values to 181 at most, so their sum of products fits in int16.
"""


@inline
def _shift(row: np.ndarray, centre: np.ndarray, scale: float, line: np.ndarray) -> None:
    for j in range(len(centre)):
        line[j] = min(max((row[j] - centre[j]) * scale, -_FLOAT_REACH), _FLOAT_REACH)


@inline
def _transpose(line: np.ndarray, tiles: np.ndarray, r: int) -> None:
    tile, lane = tiles[r // tiles.shape[2]], np.uint64(r % tiles.shape[2])
    for j in range(len(line)):
        tile[j, lane] = line[j]


@kernel
def shift_rows(X: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray) -> None:
    """The float32 values that ``pack_floats`` packs, as plain rows."""
    for r in range(len(X)):
        _shift(X[r], centre, scale, out[r])


@kernel
def pack_floats(X: np.ndarray, centre: np.ndarray, scale: float, tiles: np.ndarray) -> None:
    line = np.empty(len(centre), np.float32)
    for r in range(len(tiles) * tiles.shape[2]):
        _shift(X[min(r, len(X) - 1)], centre, scale, line)
        _transpose(line, tiles, r)


@kernel(fastmath={"reassoc"})
def pack_words(
    X: np.ndarray, centre: np.ndarray, scale: float, tiles: np.ndarray, squares: np.ndarray
) -> None:
    """Two int16 features in each int32 of ``tiles``, and each packed row's squared length."""
    line, pairs = np.zeros(2 * tiles.shape[1], np.float32), np.empty(tiles.shape[1], np.int32)
    words = pairs.view(np.int16)
    # Rounding may lengthen a row by half the root of its width.
    radius = WORD_RADIUS - 0.5 * np.sqrt(len(line))
    for r in range(len(squares)):
        _shift(X[min(r, len(X) - 1)], centre, scale, line)
        square = 0.0
        for j in range(len(line)):
            square += np.float64(line[j]) * line[j]
        shrink, packed_square = np.float32(min(1.0, radius / np.sqrt(square))), np.int32(0)
        for j in range(len(line)):
            word = np.int32(np.rint(line[j] * shrink))
            words[j], packed_square = word, np.int32(packed_square + word * word)
        squares[r] = packed_square
        _transpose(pairs, tiles, r)


@kernel(fastmath={"reassoc"})
def pack_bytes(
    X: np.ndarray, low: np.ndarray, scale: float, tiles: np.ndarray, residues: np.ndarray
) -> None:
    """Eight features in each int64 of ``tiles``, and how far rounding moved each row in all.

    A tile of eight holds the even or the odd rows of sixteen, as ``interleaved`` wants them.
    """
    line, octets = np.zeros(8 * tiles.shape[1], np.float32), np.empty(tiles.shape[1], np.int64)
    levels = octets.view(np.uint8)
    for r in range(len(residues)):
        _shift(X[min(r, len(X) - 1)], low, scale, line)
        residue = np.float32(0)
        for j in range(len(line)):
            value = min(max(line[j], np.float32(0)), np.float32(255))
            levels[j] = np.int32(np.rint(value))
            residue += abs(value - np.rint(value))
        residues[r] = residue
        dealt = r - r % 16 + r % 2 * 8 + r % 16 // 2
        _transpose(octets, tiles, dealt if tiles.shape[2] == 8 else r)


@inline
def _round_stretch(line: np.ndarray, first: int, lows: Any) -> tuple[int, float]:
    """Bring both halves of a stretch within reach and radius, and round them.

    Returns minus the reach times each half's sum, as two int16, and the squared rounding error.
    """
    highs, squares = splat(np.float32(1)) - lows, splat(np.float32(0))
    for at in range(first, first + 4 * STRETCH, SINGLES):
        values = smaller(larger(load(line, at), -QUAD_REACH), QUAD_REACH) + 0.0
        store(line, at, values)
        squares = fma(values, values, squares)
    shrink = splat(np.float32(1))
    if total(squares) > QUAD_RADIUS**2:
        low, high = np.sqrt(total(squares * lows)), np.sqrt(total(squares * highs))
        shrink = lows * min(1.0, QUAD_RADIUS / low) + highs * min(1.0, QUAD_RADIUS / high)
    sums = errors = splat(np.float32(0))
    for at in range(first, first + 4 * STRETCH, SINGLES):
        values = load(line, at) * shrink
        whole = floor(values + 0.5)
        store(line, at, whole)
        sums, errors = sums + whole, fma(values - whole, values - whole, errors)
    low_sum, high_sum = int(total(sums * lows)), int(total(sums * highs))
    return (-QUAD_REACH * low_sum & 0xFFFF) | (-QUAD_REACH * high_sum << 16), total(errors)


@kernel
def pack_quads(
    X: np.ndarray,
    frame: tuple[np.ndarray, float],
    offset: int,
    tiles: np.ndarray,
    squares: np.ndarray,
    residues: np.ndarray,
) -> None:
    """Four bytes in each uint32 of ``tiles``, with each row's squared length and rounding error.

    The processor multiplies unsigned bytes by signed ones, so queries take the reach as their
    ``offset``. Each stretch of a row begins with the value that cancels that offset in its sums.
    """
    (centre, scale), width = frame, tiles.shape[1]
    n_stretches = -(-width // (STRETCH + 1))
    line, quads = np.zeros(4 * STRETCH * n_stretches, np.float32), np.empty(width, np.uint32)
    levels, lows = np.empty(len(line), np.uint8), np.empty(SINGLES, np.float32)
    packed = levels.view(np.uint32)
    for lane in range(SINGLES):
        lows[lane] = lane % 4 < 2
    for r in range(len(squares)):
        _shift(X[min(r, len(X) - 1)], centre, scale, line)
        error, square = 0.0, np.int32(0)
        for stretch in range(n_stretches):
            start, own = _round_stretch(line, 4 * STRETCH * stretch, load(lows, 0))
            quads[stretch * (STRETCH + 1)], error = start, error + own
        for j in range(len(line)):
            level = np.int32(line[j])
            levels[j], square = level + offset, np.int32(square + level * level)
        for j in range(np.uint64(width - n_stretches)):
            quads[j + j // np.uint64(STRETCH) + np.uint64(1)] = packed[j]
        squares[r], residues[r] = square, np.sqrt(error)
        _transpose(quads, tiles, r)

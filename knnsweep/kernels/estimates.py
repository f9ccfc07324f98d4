"""Float32 estimates of sums of powers. They only ever rule rows out: see ``estimate_limit``.

Rows are packed in tiles of 16 and queries in groups of 6, each transposed, so that the 96 running
sums of a tile and a group stay in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import (
    SINGLES,
    bits_as_number,
    floor,
    fma,
    larger,
    load,
    load_one,
    nan_where_equal,
    number_as_bits,
    smaller,
    splat,
    store,
)
from knnsweep.kernels.minkowski import whole_power

GROUP = 6
POWERS_PER_PASS = 5
PRODUCT, SQUARE, ABSOLUTE, LARGEST, WHOLE, FRACTIONAL, SEVERAL, READY = range(8)
"""Forms of a pass. SEVERAL fills a plane for each of five powers; READY reuses one of those."""

_CLIP = 2.0**40
_ROUNDOFF = 2.0**-24


class Packed(NamedTuple):
    """Rows, shifted and scaled so that float32 holds them well."""

    tiles: np.ndarray
    """(tiles, features, rows of a tile) float32."""
    tags: np.ndarray
    """int32, padded to whole tiles. A row is barred to a query with the same tag."""


@kernel
def pack(X: np.ndarray, centre: np.ndarray, scale: float, tiles: np.ndarray) -> None:
    """Clipping can only bring two rows closer, so an estimate stays safe and never overflows."""
    per_tile = tiles.shape[2]
    line = np.empty(tiles.shape[1], np.float32)
    for r in range(len(tiles) * per_tile):
        row, tile, lane = X[min(r, len(X) - 1)], tiles[r // per_tile], np.uint64(r % per_tile)
        for j in range(len(line)):
            line[j] = min(max((row[j] - centre[j]) * scale, -_CLIP), _CLIP)
        for j in range(len(line)):
            tile[j, lane] = line[j]


@inline
def _least_difference(p: float) -> float:
    """Differences are raised to this, since powers that turn denormal are very slow."""
    return 2.0 ** (-120.0 / (p + POWERS_PER_PASS - 1))


@inline
def _rough_power(base: Any, p: float) -> Any:
    """2 ** (p * log2(base)), from the float's own bits and a parabola each way.

    The logarithm is within 0.008 and the exponential within 0.3%.
    """
    log = bits_as_number(base) * 2.0**-23 - 127.0
    part = log - floor(log)
    log = smaller((log + (part - part * part) * 0.3466) * p, 126.0)
    part = log - floor(log)
    return number_as_bits((log + 127.0 - (part - part * part) * 0.3431) * 2.0**23)


@inline
def _add(form: int, sums: Any, x: Any, q: Any, p: float, least: float) -> Any:
    if form == PRODUCT:
        return fma(x, q, sums)
    difference = x - q
    if form == SQUARE:
        return fma(difference, difference, sums)
    if form == ABSOLUTE:
        return sums + abs(difference)
    if form == LARGEST:
        return larger(abs(difference), sums)
    if form == WHOLE:
        return sums + whole_power(larger(abs(difference), least), int(p))
    return sums + _rough_power(larger(abs(difference), least), p)


class Pass(NamedTuple):
    """Features ``begin`` to ``end``, added to plane ``source`` (if not -1) to give ``plane``."""

    form: int
    p: float
    begin: int
    end: int
    source: int
    plane: int


@inline
def _finish(form: int, sums: Any, earlier: Any, squares: Any) -> Any:
    """``earlier`` is NaN for a barred row, and each form passes that on."""
    if form == PRODUCT:
        return earlier + (squares - (sums + sums))
    return larger(sums, earlier) if form == LARGEST else earlier + sums


@inline
def _fill_plane(
    form: int, job: Pass, block: Packed, queries: Packed, planes: np.ndarray, squares: np.ndarray
) -> None:
    width, stride, size = block.tiles.shape[1], planes.shape[2], planes[0].size
    zero, least = splat(np.float32(0)), _least_difference(job.p)
    for tile in range(len(block.tiles)):
        tags, x_squares = load(block.tags, tile * SINGLES), zero
        if form == PRODUCT:
            for j in range(job.begin, job.end):
                x = load(block.tiles, (tile * width + j) * SINGLES)
                x_squares = fma(x, x, x_squares)
        for group in range(len(queries.tiles)):
            s0 = s1 = s2 = s3 = s4 = s5 = zero
            for j in range(job.begin, job.end):
                x, at = load(block.tiles, (tile * width + j) * SINGLES), (group * width + j) * GROUP
                s0 = _add(form, s0, x, load_one(queries.tiles, at), job.p, least)
                s1 = _add(form, s1, x, load_one(queries.tiles, at + 1), job.p, least)
                s2 = _add(form, s2, x, load_one(queries.tiles, at + 2), job.p, least)
                s3 = _add(form, s3, x, load_one(queries.tiles, at + 3), job.p, least)
                s4 = _add(form, s4, x, load_one(queries.tiles, at + 4), job.p, least)
                s5 = _add(form, s5, x, load_one(queries.tiles, at + 5), job.p, least)
            for i, sums in enumerate((s0, s1, s2, s3, s4, s5), group * GROUP):
                at = i * stride + tile * SINGLES
                if job.source < 0:
                    earlier = nan_where_equal(tags, load_one(queries.tags, i))
                else:
                    earlier = load(planes, job.source * size + at)
                both = x_squares + load_one(squares, i)
                store(planes, job.plane * size + at, _finish(form, sums, earlier, both))


@routine
def _fill_several(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    """Five powers from p up, each one multiplication from the last."""
    width, stride, size = block.tiles.shape[1], planes.shape[2], planes[0].size
    least, p = _least_difference(job.p), int(job.p)
    for tile in range(len(block.tiles)):
        for i in range(len(queries.tags)):
            barred = nan_where_equal(load(block.tags, tile * SINGLES), load_one(queries.tags, i))
            s0 = s1 = s2 = s3 = s4 = barred
            query = i // GROUP * width * GROUP + i % GROUP
            for j in range(job.end):
                x = load(block.tiles, (tile * width + j) * SINGLES)
                base = larger(abs(x - load_one(queries.tiles, query + j * GROUP)), least)
                power, square = whole_power(base, p), base * base
                s0, s1, s2 = s0 + power, fma(power, base, s1), fma(power, square, s2)
                power = power * square
                s3, s4 = fma(power, base, s3), fma(power, square, s4)
            for plane, sums in enumerate((s0, s1, s2, s3, s4)):
                store(planes, plane * size + i * stride + tile * SINGLES, sums)


@inline
def query_square(queries: Packed, i: int, begin: int, end: int) -> float:
    square = 0.0
    for j in range(begin, end):
        square += np.float64(queries.tiles[i // GROUP, j, i % GROUP]) ** 2
    return square


@kernel
def estimate(
    job: Pass, block: Packed, queries: Packed, planes: np.ndarray, squares: np.ndarray
) -> None:
    """Run one pass into ``planes`` (planes, queries, rows). ``squares`` is working space."""
    for i in range(len(queries.tags)):
        squares[i] = query_square(queries, i, job.begin, job.end)
    # A constant form lets LLVM build each loop without the others' branches.
    if job.form == PRODUCT:
        _fill_plane(np.int64(PRODUCT), job, block, queries, planes, squares)
    elif job.form == SQUARE:
        _fill_plane(np.int64(SQUARE), job, block, queries, planes, squares)
    elif job.form == ABSOLUTE:
        _fill_plane(np.int64(ABSOLUTE), job, block, queries, planes, squares)
    elif job.form == LARGEST:
        _fill_plane(np.int64(LARGEST), job, block, queries, planes, squares)
    elif job.form == WHOLE:
        _fill_plane(np.int64(WHOLE), job, block, queries, planes, squares)
    elif job.form == FRACTIONAL:
        _fill_plane(np.int64(FRACTIONAL), job, block, queries, planes, squares)
    elif job.form == SEVERAL:
        _fill_several(job, block, queries, planes)


@routine
def estimate_limit(reach: float, length: float, job: Pass) -> np.float32:
    """The largest estimate of any row within ``reach`` of a query of Euclidean ``length``.

    Both are in packed units. With u the float32 roundoff, packing moves a difference d by at most
    u * (|d| + 2 * |q|), as the row's own coordinate is at most |q| + |d|. So every error is bounded
    through the query and the reach alone, however wild the block's other rows are.
    """
    width, p = job.end, job.p
    # One roundoff for each term, up to 3 for each of up to 64 passes, and 4 for each power.
    error = np.expm1((width + 3 * min(width, 64) + 160) * _ROUNDOFF)
    reach *= 1.0 + 4 * _ROUNDOFF
    moved = 2.1 * _ROUNDOFF * length + 2.0**-100
    if job.form == LARGEST:
        limit = reach + moved
    elif p == 2.0:
        limit = (reach + moved) ** 2 + width * 2.0**-40
        if job.form == PRODUCT:
            # Cancellation: the error scales with (|q| + |x|) ** 2, and |x| <= |q| + reach.
            limit += error * (2 * length + reach + moved) ** 2
    elif p == 1.0:
        limit = reach + moved * np.sqrt(width) + width * 2.0**-24
    else:
        moved *= width ** max(1.0 / max(p, 1.0) - 0.5, 0.0)
        # The triangle inequality holds for p >= 1, and for the sums of powers below that.
        limit = (reach + moved) ** p if p > 1.0 else reach**p + width * moved**p
        limit += width * _least_difference(p) ** p
        if job.form == FRACTIONAL:
            limit *= 1.005 * 2.0 ** (0.009 * p)
    limit *= 1.0 + error
    return np.float32(limit if limit < 1e37 else np.inf)

"""Cheap estimates of sums of powers, for a tile of queries against a block of rows.

Rows are packed in tiles of 16 and queries in groups of 6, each transposed, so that the 96 running
sums of a tile and a group stay in registers. Estimates go to ``planes`` (planes, queries, rows),
with NaN for a barred row.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from knnsweep.kernels.integer_lanes import add_folded, as_singles, interleaved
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
from knnsweep.kernels.packing import STRETCH

GROUP = 6
POWERS_PER_PASS = 7
SQUARE, ABSOLUTE, LARGEST, WHOLE, FRACTIONAL, SEVERAL, READY = range(7)
"""Forms of a pass. SEVERAL fills a plane for each of seven powers; READY reuses one of those."""
_INLINED: Any = {"forceinline": True, "_nrt": False}


class Packed(NamedTuple):
    tiles: np.ndarray
    """(tiles, features, rows of a tile)."""
    tags: np.ndarray
    """int32, padded to whole tiles. A row is barred to a query with the same tag."""
    squares: np.ndarray
    residues: np.ndarray
    """Each row's squared length, and how far rounding moved it, in the forms that need them."""


class Pass(NamedTuple):
    """Features ``begin`` to ``end``, added to plane ``source`` (if not -1) to give ``plane``."""

    form: int
    p: float
    begin: int
    end: int
    source: int
    plane: int
    least: float
    """Differences are raised to this, since powers that turn denormal are very slow."""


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


def _add(sums: Any, x: Any, q: Any, job: Pass) -> Any:
    """One more step of the running sums. The type of the tiles picks the arithmetic."""


@overload(_add, jit_options=_INLINED, strict=False)
def _add_by_type(sums: Any, x: Any, q: Any, job: Any) -> Any:
    return _add_floats if sums.dtype == types.float32 else _add_integers


def _add_integers(sums: Any, x: Any, q: Any, job: Pass) -> Any:
    return add_folded(sums, q, x)


def _add_floats(sums: Any, x: Any, q: Any, job: Pass) -> Any:
    form, difference = job.form, x - q
    if form == SQUARE:
        return fma(difference, difference, sums)
    if form == ABSOLUTE:
        return sums + abs(difference)
    if form == LARGEST:
        return larger(abs(difference), sums)
    if form == WHOLE:
        return sums + whole_power(larger(abs(difference), job.least), int(job.p))
    return sums + _rough_power(larger(abs(difference), job.least), job.p)


@inline
def _sums(
    job: Pass, rows: np.ndarray, tile: int, queries: np.ndarray, group: int, start: Any
) -> Any:
    """Six vectors: one tile of rows against each query of a group."""
    _, width, per_tile = rows.shape
    s0 = s1 = s2 = s3 = s4 = s5 = start
    for j in range(job.begin, min(job.end, width)):
        x, at = load(rows, (tile * width + j) * per_tile), (group * width + j) * GROUP
        s0 = _add(s0, x, load_one(queries, at), job)
        s1 = _add(s1, x, load_one(queries, at + 1), job)
        s2 = _add(s2, x, load_one(queries, at + 2), job)
        s3 = _add(s3, x, load_one(queries, at + 3), job)
        s4 = _add(s4, x, load_one(queries, at + 4), job)
        s5 = _add(s5, x, load_one(queries, at + 5), job)
    return s0, s1, s2, s3, s4, s5


class _Site(NamedTuple):
    """Where a tile's estimates for a group of queries go."""

    job: Pass
    block: Packed
    tile: int
    queries: Packed
    first: int
    planes: np.ndarray


@inline
def _barred(block: Packed, tile: int, queries: Packed, i: int) -> Any:
    return nan_where_equal(load(block.tags, tile * SINGLES), load_one(queries.tags, i))


def _finish(sums: Any, earlier: Any, site: _Site, query: int) -> Any:
    """From running sums to estimates. ``earlier`` is NaN for a barred row, and that is kept."""


@overload(_finish, jit_options=_INLINED, strict=False)
def _finish_by_type(sums: Any, earlier: Any, site: Any, query: Any) -> Any:
    if isinstance(sums, types.BaseTuple):
        return _finish_bytes
    return _finish_floats if sums.dtype == types.float32 else _finish_words


def _finish_floats(sums: Any, earlier: Any, site: _Site, query: int) -> Any:
    return larger(sums, earlier) if site.job.form == LARGEST else earlier + sums


def _finish_words(sums: Any, earlier: Any, site: _Site, query: int) -> Any:
    """The exact squared distances of the packed rows, from their products."""
    squares = load(site.block.squares, site.tile * SINGLES) + load_one(site.queries.squares, query)
    return earlier + as_singles(squares - sums - sums)


def _finish_bytes(sums: Any, earlier: Any, site: _Site, query: int) -> Any:
    """The exact Manhattan distances of the packed rows, less each row's residue."""
    residues = load(site.block.residues, site.tile * SINGLES)
    return earlier + (as_singles(interleaved(sums[0], sums[1])) - residues)


@inline
def _record(sums: Any, site: _Site, i: int) -> None:
    job, planes, query = site.job, site.planes, site.first + i
    size, at = planes.shape[1] * planes.shape[2], query * planes.shape[2] + site.tile * SINGLES
    if job.source < 0:
        earlier = _barred(site.block, site.tile, site.queries, query)
    else:
        earlier = load(planes, job.source * size + at)
    store(planes, job.plane * size + at, _finish(sums, earlier, site, query))


@inline
def _record_six(six: Any, site: _Site) -> None:
    # A loop over the tuple would compile to a jump table, and move the sums out of registers.
    _record(six[0], site, np.int64(0))
    _record(six[1], site, np.int64(1))
    _record(six[2], site, np.int64(2))
    _record(six[3], site, np.int64(3))
    _record(six[4], site, np.int64(4))
    _record(six[5], site, np.int64(5))


@inline
def _fill_plane(form: int, job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    """A constant ``form`` lets LLVM build each loop without the other forms' branches."""
    job = Pass(form, job.p, job.begin, job.end, job.source, job.plane, job.least)
    zero = splat(block.tiles.dtype.type(0))
    for tile in range(len(block.tiles)):
        for group in range(len(queries.tiles)):
            six = _sums(job, block.tiles, tile, queries.tiles, group, zero)
            _record_six(six, _Site(job, block, tile, queries, group * GROUP, planes))


@routine
def _fill_several(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    """Seven powers from p up, each one multiplication from the last."""
    width, stride, size = block.tiles.shape[1], planes.shape[2], planes[0].size
    least, p = job.least, int(job.p)
    for tile in range(len(block.tiles)):
        for i in range(len(queries.tags)):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = _barred(block, tile, queries, i)
            query = i // GROUP * width * GROUP + i % GROUP
            for j in range(job.end):
                x = load(block.tiles, (tile * width + j) * SINGLES)
                base = larger(abs(x - load_one(queries.tiles, query + j * GROUP)), least)
                power, square = whole_power(base, p), base * base
                s0, s1, s2 = s0 + power, fma(power, base, s1), fma(power, square, s2)
                power = power * square
                s3, s4 = fma(power, base, s3), fma(power, square, s4)
                power = power * square
                s5, s6 = fma(power, base, s5), fma(power, square, s6)
            for plane, sums in enumerate((s0, s1, s2, s3, s4, s5, s6)):
                store(planes, plane * size + i * stride + tile * SINGLES, sums)


@kernel
def estimate_floats(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    if job.form == SQUARE:
        _fill_plane(np.int64(SQUARE), job, block, queries, planes)
    elif job.form == ABSOLUTE:
        _fill_plane(np.int64(ABSOLUTE), job, block, queries, planes)
    elif job.form == LARGEST:
        _fill_plane(np.int64(LARGEST), job, block, queries, planes)
    elif job.form == WHOLE:
        _fill_plane(np.int64(WHOLE), job, block, queries, planes)
    elif job.form == FRACTIONAL:
        _fill_plane(np.int64(FRACTIONAL), job, block, queries, planes)
    elif job.form == SEVERAL:
        _fill_several(job, block, queries, planes)


@kernel
def estimate_words(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    _fill_plane(np.int64(SQUARE), job, block, queries, planes)


@kernel
def estimate_bytes(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    zero = splat(np.int64(0))
    for tile in range(len(block.tiles) // 2):
        for group in range(len(queries.tiles)):
            a0, a1, a2, a3, a4, a5 = _sums(job, block.tiles, 2 * tile, queries.tiles, group, zero)
            b0, b1, b2, b3, b4, b5 = _sums(
                job, block.tiles, 2 * tile + 1, queries.tiles, group, zero
            )
            six = (a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4), (a5, b5)
            _record_six(six, _Site(job, block, tile, queries, group * GROUP, planes))


@kernel
def estimate_quads(job: Pass, block: Packed, queries: Packed, planes: np.ndarray) -> None:
    """Products of bytes, summed in 16 bits for one stretch at a time. See ``pack_quads``."""
    width, ones = block.tiles.shape[1], splat(np.int32(0x10001))
    for tile in range(len(block.tiles)):
        for group in range(len(queries.tiles)):
            t0 = t1 = t2 = t3 = t4 = t5 = splat(np.int32(0))
            for first in range(0, width, STRETCH + 1):
                part = Pass(job.form, job.p, first + 1, first + 1 + STRETCH, -1, 0, 0.0)
                start = load(block.tiles, (tile * width + first) * SINGLES)
                s0, s1, s2, s3, s4, s5 = _sums(part, block.tiles, tile, queries.tiles, group, start)
                t0, t1 = add_folded(t0, s0, ones), add_folded(t1, s1, ones)
                t2, t3 = add_folded(t2, s2, ones), add_folded(t3, s3, ones)
                t4, t5 = add_folded(t4, s4, ones), add_folded(t5, s5, ones)
            site = _Site(job, block, tile, queries, group * GROUP, planes)
            _record_six((t0, t1, t2, t3, t4, t5), site)

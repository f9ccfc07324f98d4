"""Cheap estimates of sums of powers, for a tile of queries against a block of rows.

Rows are packed in tiles of 16 and queries in groups of 6, each transposed, so that the 96 running
sums of a tile and a group stay in registers. Work on the six is spelled out, since a loop over a
tuple would move them out.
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
    number_as_bits,
    smaller,
    splat,
    store,
)
from knnsweep.kernels.minkowski import whole_power
from knnsweep.kernels.packing import STRETCH, Packed
from knnsweep.kernels.survivors import Planes, close_strip

GROUP = 6
POWERS_PER_PASS = 7
SQUARE, ABSOLUTE, LARGEST, WHOLE, FRACTIONAL, SEVERAL, READY = range(7)
"""Forms of a pass. SEVERAL fills a plane for each of seven powers; READY reuses one of those."""
_INLINED: Any = {"forceinline": True, "_nrt": False}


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
    return add_floats.py_func if sums.dtype == types.float32 else _add_integers


def _add_integers(sums: Any, x: Any, q: Any, job: Pass) -> Any:
    return add_folded(sums, q, x)


@inline
def add_floats(sums: Any, x: Any, q: Any, job: Pass) -> Any:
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


def _estimate_six(job: Pass, block: Packed, tile: int, queries: Packed, group: int) -> Any:
    """Six vectors of float32 estimates. The type of the tiles says how the rows were packed."""


@overload(_estimate_six, jit_options=_INLINED, strict=False)
def _estimate_six_by_type(job: Any, block: Any, tile: Any, queries: Any, group: Any) -> Any:
    return {
        types.float32: _of_floats,
        types.int32: _of_words,
        types.uint32: _of_quads,
        types.int64: _of_bytes,
    }[block[0].dtype]


def _of_floats(job: Pass, block: Packed, tile: int, queries: Packed, group: int) -> Any:
    return _sums(job, block.tiles, tile, queries.tiles, group, splat(np.float32(0)))


def _of_words(job: Pass, block: Packed, tile: int, queries: Packed, group: int) -> Any:
    """The exact squared distances of the packed rows, from their products."""
    s0, s1, s2, s3, s4, s5 = _sums(job, block.tiles, tile, queries.tiles, group, splat(np.int32(0)))
    x = load(block.squares, tile * SINGLES)
    six = x - s0 - s0, x - s1 - s1, x - s2 - s2, x - s3 - s3, x - s4 - s4, x - s5 - s5
    return _add_squares(six, queries.squares, group * GROUP)


def _of_quads(job: Pass, block: Packed, tile: int, queries: Packed, group: int) -> Any:
    """As for words, with products summed in 16 bits for a stretch at a time. See ``pack_quads``."""
    width, minus_two = block.tiles.shape[1], splat(np.int32(-0x10002))  # in both halves
    t0 = t1 = t2 = t3 = t4 = t5 = load(block.squares, tile * SINGLES)
    for first in range(0, width, STRETCH + 1):
        part = Pass(job.form, job.p, first + 1, first + 1 + STRETCH, -1, 0, 0.0)
        start = load(block.tiles, (tile * width + first) * SINGLES)
        s0, s1, s2, s3, s4, s5 = _sums(part, block.tiles, tile, queries.tiles, group, start)
        t0, t1 = add_folded(t0, s0, minus_two), add_folded(t1, s1, minus_two)
        t2, t3 = add_folded(t2, s2, minus_two), add_folded(t3, s3, minus_two)
        t4, t5 = add_folded(t4, s4, minus_two), add_folded(t5, s5, minus_two)
    return _add_squares((t0, t1, t2, t3, t4, t5), queries.squares, group * GROUP)


def _of_bytes(job: Pass, block: Packed, tile: int, queries: Packed, group: int) -> Any:
    """The exact Manhattan distances of the packed rows, less each row's residue."""
    zero, residues = splat(np.int64(0)), load(block.residues, tile * SINGLES)
    even = _sums(job, block.tiles, 2 * tile, queries.tiles, group, zero)
    odd = _sums(job, block.tiles, 2 * tile + 1, queries.tiles, group, zero)
    return (
        as_singles(interleaved(even[0], odd[0])) - residues,
        as_singles(interleaved(even[1], odd[1])) - residues,
        as_singles(interleaved(even[2], odd[2])) - residues,
        as_singles(interleaved(even[3], odd[3])) - residues,
        as_singles(interleaved(even[4], odd[4])) - residues,
        as_singles(interleaved(even[5], odd[5])) - residues,
    )


@inline
def _add_squares(six: Any, squares: np.ndarray, first: int) -> Any:
    return (
        as_singles(six[0] + load_one(squares, first)),
        as_singles(six[1] + load_one(squares, first + 1)),
        as_singles(six[2] + load_one(squares, first + 2)),
        as_singles(six[3] + load_one(squares, first + 3)),
        as_singles(six[4] + load_one(squares, first + 4)),
        as_singles(six[5] + load_one(squares, first + 5)),
    )


@inline
def _record(sums: Any, job: Pass, estimates: np.ndarray, at: int) -> None:
    size = estimates.shape[1] * estimates.shape[2]
    if job.source >= 0:
        earlier = load(estimates, job.source * size + at)
        sums = larger(sums, earlier) if job.form == LARGEST else sums + earlier
    store(estimates, job.plane * size + at, sums)


@inline
def _fill_plane(form: int, job: Pass, block: Packed, queries: Packed, planes: Planes) -> None:
    """A constant ``form`` lets LLVM build each loop without the other forms' branches."""
    job = Pass(form, job.p, job.begin, job.end, job.source, job.plane, job.least)
    estimates, stride = planes.estimates, planes.estimates.shape[2]
    for tile in range(len(block.tags) // SINGLES):
        for group in range(len(queries.tiles)):
            six = _estimate_six(job, block, tile, queries, group)
            at = group * GROUP * stride + tile * SINGLES
            _record(six[0], job, estimates, at)
            _record(six[1], job, estimates, at + stride)
            _record(six[2], job, estimates, at + 2 * stride)
            _record(six[3], job, estimates, at + 3 * stride)
            _record(six[4], job, estimates, at + 4 * stride)
            _record(six[5], job, estimates, at + 5 * stride)
        close_strip(planes, job.plane, tile, block.tags, queries.tags)


@routine
def _fill_several(job: Pass, block: Packed, queries: Packed, planes: Planes) -> None:
    """Seven powers from p up, each one multiplication from the last."""
    width, estimates = block.tiles.shape[1], planes.estimates
    least, p, stride, size = job.least, int(job.p), estimates.shape[2], estimates[0].size
    for tile in range(len(block.tiles)):
        for i in range(len(queries.tags)):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = splat(np.float32(0))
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
                store(estimates, plane * size + i * stride + tile * SINGLES, sums)
        for plane in range(POWERS_PER_PASS):
            close_strip(planes, plane, tile, block.tags, queries.tags)


@kernel
def estimate_floats(job: Pass, block: Packed, queries: Packed, planes: Planes) -> None:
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
def estimate_integers(job: Pass, block: Packed, queries: Packed, planes: Planes) -> None:
    """For words, quads or bytes. They build on no other pass, and constants say so to LLVM."""
    alone = Pass(job.form, job.p, 0, job.end, -1, 0, 0.0)
    _fill_plane(np.int64(SQUARE), alone, block, queries, planes)

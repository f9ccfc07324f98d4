"""Finding the rows whose estimates are too small to rule them out."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, routine
from knnsweep.kernels.lanes import (
    SINGLES,
    at_most,
    count_ones,
    load,
    load_one,
    lowest_one,
    nan_where_equal,
    smaller,
    splat,
    store,
)
from knnsweep.kernels.lists import Candidates, Lists
from knnsweep.kernels.minkowski import Norm, add_term
from knnsweep.kernels.rounding import SMALLEST_NORMAL

RUN = 4 * SINGLES
"""Estimates are scanned in runs of this many, which is a mask's bits."""
STRIP = 2 * RUN


class Planes(NamedTuple):
    """The results of passes, both (planes, queries, ...), or one query's part of them."""

    estimates: np.ndarray
    """One for each row, and NaN for a barred one."""
    minima: np.ndarray
    """The least in each lane of each strip of estimates. Most strips need no other reading."""


class Bound(NamedTuple):
    """How large the estimate of a row at distance d can be, for a query with a given slack:

    factor * ((stretch * d + spread * slack) ** power + floor). Below power 1, where the triangle
    inequality holds only between powers, the two parts are raised one by one.
    """

    stretch: float
    spread: float
    power: float
    floor: float
    factor: float


class Probe(NamedTuple):
    """One query against one block."""

    query: np.ndarray
    X: np.ndarray
    block_rows: np.ndarray
    bound: Bound
    slack: float


class Scratch(NamedTuple):
    work: Candidates
    minima: np.ndarray
    sums: np.ndarray
    """(span of a stage's widths + 2, room) float64. The last two rows are working space."""
    before: Lists
    """One list as it was, in case its search is given up."""


@inline
def limit_for(probe: Probe, farthest: float, norm: Norm) -> np.float32:
    """The largest estimate that a row as near as ``farthest`` can have."""
    reach = np.sqrt(2.0 * farthest) if norm.half_square else max(farthest, SMALLEST_NORMAL)
    return limit_at_reach(probe, probe.bound.stretch * reach)


@routine
def limit_at_reach(probe: Probe, reach: float) -> np.float32:
    _, spread, power, floor, factor = probe.bound
    slack = spread * probe.slack
    limit = reach**power + slack**power if power < 1.0 else add_term(0.0, reach + slack, power)
    limit = factor * (limit + floor)
    return np.float32(limit if limit < 1e37 else np.inf)


@inline
def close_strip(
    planes: Planes, plane: int, tile: int, row_tags: np.ndarray, query_tags: np.ndarray
) -> None:
    """If ``tile`` ends a strip, bar its rows and note its minima while it is still in cache."""
    end = (tile + 1) * SINGLES
    if end % STRIP == 0 or end == len(row_tags):
        _close(planes, plane, (end - 1) // STRIP * STRIP, end, row_tags, query_tags)


@routine
def _close(
    planes: Planes, plane: int, first: int, end: int, row_tags: np.ndarray, query_tags: np.ndarray
) -> None:
    estimates = planes.estimates
    for i in range(len(query_tags)):
        line = plane * estimates.shape[1] + i
        start = line * estimates.shape[2]
        for row in range(first, end if query_tags[i] >= 0 else first, SINGLES):
            barred = nan_where_equal(load(row_tags, row), load_one(query_tags, i))
            store(estimates, start + row, load(estimates, start + row) + barred)
        for row in range(end, first + STRIP, SINGLES):
            store(estimates, start + row, splat(np.float32(np.nan)))
        note_minima(planes, line, first)


@inline
def note_minima(planes: Planes, line: int, first: int) -> None:
    """Of the strip from row ``first``. Lines are counted through all the planes."""
    (estimates, minima), least = planes, splat(np.float32(np.inf))
    for row in range(0, STRIP, SINGLES):
        least = smaller(load(estimates, line * estimates.shape[2] + first + row), least)
    store(minima, line * minima.shape[2] + first // STRIP * SINGLES, least)


@inline
def _run_mask(estimates: np.ndarray, at: int, limit: np.float32) -> int:
    mask = 0
    for part in range(0, RUN, SINGLES):
        mask |= at_most(load(estimates, at + part), limit) << part
    return mask


@routine
def gather(
    line: Planes, at: int, low: np.float32, high: np.float32, picks: np.ndarray, most: int
) -> tuple[int, int]:
    """Pick rows with low < estimate <= high, from ``at`` until about ``most`` are found.

    Returns their count, and where to go on from.
    """
    estimates, count = line.estimates, 0
    while at < len(estimates) and count < most:
        if at_most(load(line.minima, at // STRIP * SINGLES), high) == 0:
            at = min((at // STRIP + 1) * STRIP, len(estimates))
            continue
        mask = _run_mask(estimates, at, high)
        if mask != 0 and low > -np.inf:
            mask &= ~_run_mask(estimates, at, low)
        while mask != 0:
            picks[count] = at + lowest_one(mask)
            count += 1
            mask &= mask - 1
        at += RUN
    return count, at


@routine
def first_cut(line: Planes, depth: int, minima: np.ndarray) -> np.float32:
    """A value with at least ``depth`` estimates at or below it, and not many more.

    It is taken among the minima of interleaved groups, so sorted rows do no harm.
    """
    estimates = line.minima if len(line.minima) >= len(minima) else line.estimates
    groups = min(len(minima), len(estimates))
    for g in range(groups):
        minima[g] = np.inf
    for first in range(0, len(estimates), groups):
        for g in range(0, min(groups, len(estimates) - first), SINGLES):
            # Without the addition LLVM emits a masked store, which AMD processors run slowly.
            store(minima, g, smaller(load(estimates, first + g), load(minima, g)) + 0.0)
    # Positive floats order as their bits do, which makes bisection blind to skew.
    cut = 0x7F800000
    for bit in range(30, 15, -1):
        trial = max(cut - (1 << bit), 0)
        below = 0
        for g in range(0, groups, SINGLES):
            below += count_ones(at_most(load(minima, g), np.int32(trial).view(np.float32)))
        cut = trial if below >= depth else cut
    return np.int32(cut).view(np.float32)  # type: ignore[return-value]

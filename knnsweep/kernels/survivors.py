"""Finding the rows whose estimates are too small to rule them out."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, routine
from knnsweep.kernels.lanes import (
    SINGLES,
    at_most,
    count_ones,
    load,
    lowest_one,
    smaller,
    store,
)
from knnsweep.kernels.lists import Candidates
from knnsweep.kernels.minkowski import (
    Norm,
    add_term,
)

RUN = 4 * SINGLES
"""Estimates are scanned in runs of this many, so a plane's rows are padded to it with NaN."""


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


@inline
def limit_for(probe: Probe, farthest: float, norm: Norm) -> np.float32:
    """The largest estimate that a row as near as ``farthest`` can have."""
    reach = np.sqrt(2.0 * farthest) if norm.half_square else farthest
    return limit_at_reach(probe, probe.bound.stretch * reach)


@routine
def limit_at_reach(probe: Probe, reach: float) -> np.float32:
    _, spread, power, floor, factor = probe.bound
    slack = spread * probe.slack
    limit = reach**power + slack**power if power < 1.0 else add_term(0.0, reach + slack, power)
    limit = factor * (limit + floor)
    return np.float32(limit if limit < 1e37 else np.inf)


@inline
def _run_mask(estimates: np.ndarray, at: int, limit: np.float32) -> int:
    mask = 0
    for part in range(0, RUN, SINGLES):
        mask |= at_most(load(estimates, at + part), limit) << part
    return mask


@routine
def gather(
    estimates: np.ndarray, at: int, low: np.float32, high: np.float32, picks: np.ndarray, most: int
) -> tuple[int, int]:
    """Pick rows with low < estimate <= high, from ``at`` until about ``most`` are found.

    Returns their count, and where to go on from.
    """
    count = 0
    while at < len(estimates) and count < most:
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
def first_cut(estimates: np.ndarray, depth: int, minima: np.ndarray) -> np.float32:
    """A value with at least ``depth`` estimates at or below it, and not many more.

    It is taken among the minima of interleaved groups, so sorted rows do no harm.
    """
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

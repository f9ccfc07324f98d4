"""From estimates to exact lists: only rows that an estimate cannot rule out are evaluated."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import (
    DOUBLES,
    SINGLES,
    at_most,
    count_ones,
    load,
    lowest_one,
    smaller,
    square_root,
    store,
)
from knnsweep.kernels.lists import Candidates, Lists, admit, comes_first, key_of, position_of
from knnsweep.kernels.minkowski import (
    Norm,
    add_term,
    can_round,
    defined_distance,
    distance,
    power_sum_above,
    quick_power_sum,
    reordering_ulps,
    root,
    start_fetching,
)
from knnsweep.kernels.rounding import bits_of, from_bits, rounded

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
def _limit(probe: Probe, farthest: float, norm: Norm) -> np.float32:
    """The largest estimate that a row as near as ``farthest`` can have."""
    stretch, spread, power, floor, factor = probe.bound
    reach = stretch * (np.sqrt(2.0 * farthest) if norm.half_square else farthest)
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
def _gather(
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
def _first_cut(estimates: np.ndarray, depth: int, minima: np.ndarray) -> np.float32:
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


@routine
def _evaluate(
    probe: Probe, norm: Norm, count: int, work: Candidates, distances: np.ndarray, rows: np.ndarray
) -> None:
    kept = 0
    for c in range(count):
        pick = work.picks[c]
        start_fetching(probe.X, work.picks[min(c + 2, count - 1)], norm.width)
        exact = distance(probe.query, probe.X[pick], norm)
        work.keys[kept] = key_of(exact, c)
        kept += comes_first(exact, probe.block_rows[pick], distances[-1], rows[-1])
    if kept:
        admit(work, kept, probe.block_rows, distances, rows)


@routine
def _select(
    probe: Probe,
    norm: Norm,
    estimates: np.ndarray,
    scratch: Scratch,
    distances: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Bring one list up to date. Returns the number of rows evaluated."""
    work, end = scratch.work, len(estimates)
    batch = min(2 * len(rows) + 16, len(work.picks) - RUN)
    low, limit = np.float32(-np.inf), _limit(probe, distances[-1], norm)
    if limit < np.inf:
        count, at = _gather(estimates, np.int64(0), low, limit, work.picks, batch)
        if at == end:
            _evaluate(probe, norm, count, work, distances, rows)
            return count
    # The most promising rows go first: they tighten the limit for the others. Widening the cut by
    # the estimates' own noise usually leaves no others.
    high = _first_cut(estimates, len(rows), scratch.minima)
    high = np.float32(high + probe.bound.power * 0.004 * high + 2 * _limit(probe, 0.0, norm))
    evaluated = 0
    while low < limit:
        at = 0
        while at < end:
            count, at = _gather(estimates, at, low, min(high, limit), work.picks, batch)
            _evaluate(probe, norm, count, work, distances, rows)
            evaluated, limit = evaluated + count, _limit(probe, distances[-1], norm)
        low, high = high, np.float32(np.inf)
    return evaluated


@inline
def _sum_widths(
    probe: Probe, p: float, first: int, last: int, picks: np.ndarray, sums: np.ndarray
) -> None:
    """sums[w - first, c] becomes candidate c's sum of powers over w features, up to ``last``."""
    query, rest = probe.query, probe.query[first:last]
    for c in range(len(picks)):
        row = probe.X[picks[c]]
        power_sum, later = quick_power_sum(query, row, p, first), row[first:last]
        sums[0, c] = power_sum
        for j in range(len(rest)):
            power_sum = add_term(power_sum, rest[j] - later[j], p)
            sums[j + 1, c] = power_sum


@routine
def _admit_sums(probe: Probe, norm: Norm, sums: np.ndarray, most: float, scratch: Scratch) -> int:
    """Make keys of the candidates whose sums are at most ``most``. Returns how many."""
    keys, kept_sums, roots = scratch.work.keys, scratch.sums[-1], scratch.sums[-2]
    passed = np.uint64(0)
    for c in range(len(sums)):
        power_sum = sums[c]
        keys[passed], kept_sums[passed] = c, power_sum
        passed += np.uint64(power_sum <= most)
    kept = int(np.int64(passed))
    if norm.p == 2.0:
        for i in range(0, kept, DOUBLES):
            store(roots, i, square_root(load(kept_sums, i)))
    else:
        for i in range(kept):
            roots[i] = root(kept_sums[i], norm)
    ulps, all_safe = reordering_ulps(norm), True
    for i in range(kept):
        all_safe &= can_round(kept_sums[i], roots[i], ulps)
        keys[i] = key_of(rounded(roots[i]), keys[i])
    for i in range(0 if all_safe else kept):
        if not can_round(kept_sums[i], roots[i], ulps):
            c = position_of(keys[i])
            keys[i] = key_of(defined_distance(probe.query, probe.X[scratch.work.picks[c]], norm), c)
    return kept


@routine
def _select_between(
    probe: Probe,
    p: float,
    widths: np.ndarray,
    estimates: np.ndarray,
    scratch: Scratch,
    lists: Lists,
    wider: tuple[int, int],
) -> None:
    """Update the lists of the widths between two passes. ``wider`` is the list just after them.

    A distance only grows with the width. So a neighbour at any of these widths is within the
    wider list's last distance at the narrower pass, whose estimates these are.
    """
    (distances, rows), first, q = lists, wider[0] - len(widths), wider[1]
    work, depth, farthest = scratch.work, rows.shape[2], distances[wider[0], q, -1]
    limit, at = _limit(probe, farthest, Norm(p, 0, False)), 0
    while at < len(estimates):
        count, at = _gather(
            estimates, at, np.float32(-np.inf), limit, work.picks, len(work.picks) - RUN - DOUBLES
        )
        _sum_widths(probe, p, widths[0], widths[-1], work.picks[:count], scratch.sums)
        kept = 0
        for w in range(len(widths)):
            norm, sums = Norm(p, widths[w], False), scratch.sums[widths[w] - widths[0], :count]
            reach = min(farthest, distances[first + w, q, -1])
            if kept >= depth:
                # The last width's neighbours are a full list at this one too, and a tight one.
                worst = bits_of(power_sum_above(0.0, norm))
                for i in range(depth):
                    worst = max(worst, bits_of(sums[position_of(work.ordered[i])]))
                reach = min(reach, root(from_bits(worst), norm))
            kept = _admit_sums(probe, norm, sums, power_sum_above(reach, norm), scratch)
            admit(work, kept, probe.block_rows, distances[first + w, q], rows[first + w, q])


class Stage(NamedTuple):
    """The lists that one pass serves: that of ``norm``, and those of narrower ``widths``."""

    norm: Norm
    widths: np.ndarray
    setting: int
    """The position of ``norm`` among the lists. Those of ``widths`` come just before it."""
    plane: int
    earlier_plane: int


@kernel
def refine(
    stage: Stage,
    bound: Bound,
    block: tuple[np.ndarray, np.ndarray],
    queries: tuple[np.ndarray, np.ndarray, int],
    planes: np.ndarray,
    scratch: Scratch,
    lists: Lists,
) -> int:
    """Update lists from a finished pass. Returns the number of rows evaluated.

    ``block`` is coordinates and row numbers. ``queries`` is a tile's coordinates, their slacks,
    and the position of the first in ``lists``.
    """
    (X, block_rows), (Q, slacks, first), last, evaluated = block, queries, stage.setting, 0
    for i in range(len(Q)):
        probe, q = Probe(Q[i], X, block_rows, bound, slacks[i]), first + i
        estimates = planes[stage.plane, i]
        for padding in range(len(X), len(estimates)):
            estimates[padding] = np.nan
        distances, rows = lists.distances[last, q], lists.rows[last, q]
        evaluated += _select(probe, stage.norm, estimates, scratch, distances, rows)
        if len(stage.widths):
            earlier = planes[stage.earlier_plane, i]
            _select_between(probe, stage.norm.p, stage.widths, earlier, scratch, lists, (last, q))
    return evaluated

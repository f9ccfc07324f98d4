"""From estimates to exact lists: only rows that an estimate cannot rule out are evaluated."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.estimates import Packed, Pass, estimate_limit, query_square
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
)
from knnsweep.kernels.rounding import rounded

RUN = 4 * SINGLES
"""Estimates are scanned in runs of this many, so a plane's rows are padded to it with NaN."""


class Probe(NamedTuple):
    """One query against one block."""

    query: np.ndarray
    X: np.ndarray
    block_rows: np.ndarray
    job: Pass
    scale: float
    length: float


class Scratch(NamedTuple):
    work: Candidates
    minima: np.ndarray
    sums: np.ndarray
    """(widths of a stage + 2, room) float64. The last two rows are working space."""


@inline
def _limit(probe: Probe, farthest: float, norm: Norm) -> np.float32:
    reach = np.sqrt(2.0 * farthest) if norm.half_square else farthest
    return estimate_limit(reach * probe.scale, probe.length, probe.job)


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
            store(minima, g, smaller(load(estimates, first + g), load(minima, g)))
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
    high = np.float32(high * 1.002 + 3 * _limit(probe, 0.0, norm))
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
    probe: Probe, p: float, widths: np.ndarray, picks: np.ndarray, count: int, sums: np.ndarray
) -> None:
    """sums[w, c] becomes candidate c's sum of powers at the w-th width."""
    query = probe.query
    for c in range(count):
        row, j = probe.X[picks[c]], np.uint64(widths[0])
        power_sum = quick_power_sum(query, row, p, widths[0])
        for w in range(len(widths)):
            while j < np.uint64(widths[w]):
                power_sum = add_term(power_sum, query[j] - row[j], p)
                j += np.uint64(1)
            sums[w, c] = power_sum


@routine
def _admit_sums(probe: Probe, norm: Norm, sums: np.ndarray, most: float, scratch: Scratch) -> int:
    """Make keys of the candidates whose sums are at most ``most``. Returns how many."""
    keys, kept_sums, roots = scratch.work.keys, scratch.sums[-1], scratch.sums[-2]
    kept = 0
    for c in range(len(sums)):
        keys[kept], kept_sums[kept] = c, sums[c]
        kept += sums[c] <= most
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
        _sum_widths(probe, p, widths, work.picks, count, scratch.sums)
        kept = 0
        for w in range(len(widths)):
            norm, sums = Norm(p, widths[w], False), scratch.sums[w, :count]
            reach = min(farthest, distances[first + w, q, -1])
            if kept >= depth:
                # The last width's neighbours are a full list at this one too, and a tight one.
                worst = 0.0
                for i in range(depth):
                    worst = max(worst, sums[position_of(work.ordered[i])])
                reach = min(reach, root(max(worst, power_sum_above(0.0, norm)), norm))
            kept = _admit_sums(probe, norm, sums, power_sum_above(reach, norm), scratch)
            admit(work, kept, probe.block_rows, distances[first + w, q], rows[first + w, q])


class Stage(NamedTuple):
    """A pass and the lists it serves: those of ``norm``, and of narrower ``widths`` before it."""

    job: Pass
    norm: Norm
    widths: np.ndarray
    setting: int
    """The position of ``norm`` among the lists."""


class Block(NamedTuple):
    X: np.ndarray
    rows: np.ndarray
    packed: Packed
    scale: float


@kernel
def refine(
    stage: Stage,
    block: Block,
    queries: np.ndarray,
    packed: Packed,
    planes: np.ndarray,
    scratch: Scratch,
    lists: Lists,
    first: int,
) -> int:
    """Update the lists of a tile of queries, from ``first`` on, after a pass.

    Returns the number of rows evaluated.
    """
    distances, rows = lists
    job, last, evaluated = stage.job, stage.setting, 0
    for i in range(len(queries)):
        length = np.sqrt(query_square(packed, i, np.int64(0), job.end))
        probe = Probe(queries[i], block.X, block.rows, job, block.scale, length)
        estimates, q = planes[job.plane, i], first + i
        for padding in range(len(block.X), len(estimates)):
            estimates[padding] = np.nan
        evaluated += _select(
            probe, stage.norm, estimates, scratch, distances[last, q], rows[last, q]
        )
        if len(stage.widths):
            earlier = planes[job.source, i]
            _select_between(probe, stage.norm.p, stage.widths, earlier, scratch, lists, (last, q))
    return evaluated

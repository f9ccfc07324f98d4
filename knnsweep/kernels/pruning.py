"""From estimates to exact lists: only rows that an estimate cannot rule out are evaluated."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import kernel, routine
from knnsweep.kernels.lists import Candidates, Lists, admit, comes_first, key_of
from knnsweep.kernels.minkowski import (
    Norm,
    distance,
    root,
    rows_ahead,
    start_fetching,
)
from knnsweep.kernels.survivors import (
    RUN,
    Bound,
    Planes,
    Probe,
    Scratch,
    first_cut,
    gather,
    limit_at_reach,
    limit_for,
)
from knnsweep.kernels.widths import select_between


@routine
def _evaluate(
    probe: Probe, norm: Norm, count: int, work: Candidates, distances: np.ndarray, rows: np.ndarray
) -> None:
    kept, ahead = 0, rows_ahead(probe.X, norm.width)
    for c in range(min(ahead, count)):
        start_fetching(probe.X, work.picks[c], norm.width)
    for c in range(count):
        pick = work.picks[c]
        if c + ahead < count:
            start_fetching(probe.X, work.picks[c + ahead], norm.width)
        exact = distance(probe.query, probe.X[pick], norm)
        work.keys[kept] = key_of(exact, c)
        kept += comes_first(exact, probe.block_rows[pick], distances[-1], rows[-1])
    if kept:
        admit(work, kept, probe.block_rows, distances, rows)


@routine
def _select(
    probe: Probe, norm: Norm, line: Planes, scratch: Scratch, own: Lists, patience: int
) -> int:
    """Bring one list up to date, or stop past ``patience``. Returns the rows evaluated."""
    distances, rows = own
    work, end = scratch.work, len(line.estimates)
    batch = min(2 * len(rows) + 16, len(work.picks) - RUN)
    low, limit = np.float32(-np.inf), limit_for(probe, distances[-1], norm)
    if limit < np.inf:
        count, at = gather(line, np.int64(0), low, limit, work.picks, batch)
        if at == end:
            _evaluate(probe, norm, count, work, distances, rows)
            return count
    # The most promising rows go first: they tighten the limit for the others. Widening the cut by
    # the estimates' own noise usually leaves no others.
    high = first_cut(line, len(rows), scratch.minima)
    reach = root(np.float64(high), Norm(probe.bound.power, 0, False)) * 1.002
    high = max(high, limit_at_reach(probe, reach + 0.2 * probe.slack))
    evaluated = 0
    while low < limit:
        at = 0
        while at < end and evaluated <= patience:
            count, at = gather(line, at, low, min(high, limit), work.picks, batch)
            _evaluate(probe, norm, count, work, distances, rows)
            evaluated, limit = evaluated + count, limit_for(probe, distances[-1], norm)
        low, high = high, np.float32(np.inf)
    return evaluated


class Stage(NamedTuple):
    """The lists that one pass serves: that of ``norm``, and those of narrower ``widths``."""

    norm: Norm
    widths: np.ndarray
    setting: int
    """The position of ``norm`` among the lists. Those of ``widths`` come just before it."""
    plane: int
    earlier_plane: int


class Asked(NamedTuple):
    """The queries of a pass."""

    X: np.ndarray
    slacks: np.ndarray
    first: int
    """The position of the first among the lists."""
    patience: int
    """A list that needs more rows evaluated is left as it was, and marked in ``given_up``."""
    given_up: np.ndarray


@routine
def _copy(source: Lists, target: Lists) -> None:
    for i in range(len(source.rows)):
        target.distances[i], target.rows[i] = source.distances[i], source.rows[i]


@kernel
def refine(
    stage: Stage,
    bound: Bound,
    block: tuple[np.ndarray, np.ndarray],
    asked: Asked,
    planes: Planes,
    scratch: Scratch,
    lists: Lists,
) -> int:
    """Update lists from a finished pass over a ``block`` of coordinates and row numbers.

    Returns the number of rows evaluated. Those of a list that is given up count twice.
    """
    (X, block_rows), last, evaluated = block, stage.setting, 0
    (estimates, minima), end = planes, -(-len(X) // RUN) * RUN
    for i in range(len(asked.X)):
        probe, q = Probe(asked.X[i], X, block_rows, bound, asked.slacks[i]), asked.first + i
        line = Planes(estimates[stage.plane, i, :end], minima[stage.plane, i])
        for padding in range(len(X), end):
            line.estimates[padding] = np.nan
        own = Lists(lists.distances[last, q], lists.rows[last, q])
        if asked.patience < len(X):
            _copy(own, scratch.before)
        count = _select(probe, stage.norm, line, scratch, own, asked.patience)
        evaluated += count
        if count > asked.patience:
            _copy(scratch.before, own)
            asked.given_up[q], evaluated = True, evaluated + count
        if len(stage.widths):
            line = Planes(estimates[stage.earlier_plane, i, :end], minima[stage.earlier_plane, i])
            select_between(probe, stage.norm.p, stage.widths, line, scratch, lists, (last, q))
    return evaluated

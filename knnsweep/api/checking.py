"""Refusing a grid that has no meaning or no room, before any search starts."""

import math
from dataclasses import replace

import psutil

from knnsweep.axes.grid import Grid
from knnsweep.axes.table import AXES, BALLOT_AXES, LARGEST_DEFAULT_K, RECIPE_AXES
from knnsweep.errors import InputError
from knnsweep.planning.cells import Cells
from knnsweep.planning.problem import Problem
from knnsweep.planning.units import show_bytes

MOST_SEARCHES = 2_000_000
MOST_BALLOTS = 100_000


def cells_of(grid: Grid, problem: Problem) -> Cells:
    """The cells of a sweep, with the default ks if none were given."""
    from knnsweep.results.memory import result_bytes

    _check_counts(grid, problem)
    if "k" in grid.given:
        cells = Cells(grid, problem)
    else:
        cells = Cells(_with_ks(grid, LARGEST_DEFAULT_K), problem)
        if (fewest := int(cells.n_train.min())) < LARGEST_DEFAULT_K:
            cells = Cells(_with_ks(grid, max(fewest, 1)), problem)
    needed, available = result_bytes(cells), psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"The result, {cells.grid.size:,} cells on {len(problem.holdouts):,} splits, needs "
            f"about {show_bytes(needed)} of memory, and {show_bytes(available)} is free. "
            "Use a smaller grid, fewer repeats, or keep less."
        )
    check_meaning(cells)
    return cells


def check_meaning(cells: Cells) -> None:
    for name in cells.grid.given:
        if name not in cells.used_axes and (condition := AXES[name].applies):
            raise InputError(
                f"{name} applies to no cell of this {cells.problem.task} sweep: it matters only "
                f"where {condition.text}. Leave it out, or change that."
            )
    if not cells.possible.any():
        raise InputError(" ".join(cells.reasons))


def _with_ks(grid: Grid, largest: int) -> Grid:
    given = {"k": tuple(range(1, largest + 1)), **grid.given}
    return replace(grid, given=given, dims=("k", *grid.dims))


def _check_counts(grid: Grid, problem: Problem) -> None:
    for names, times, limit, what in (
        (RECIPE_AXES, len(problem.holdouts), MOST_SEARCHES, "searches"),
        (BALLOT_AXES, 1, MOST_BALLOTS, "ways of voting"),
    ):
        if (count := times * math.prod(len(grid.values(name)) for name in names)) > limit:
            raise InputError(
                f"This grid holds {count:,} {what}, too many to keep in memory: the limit is "
                f"{limit:,}. Use a coarser grid, then a finer one around its best cells."
            )

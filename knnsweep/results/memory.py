"""How much memory a result needs."""

from knnsweep.axes.grid import Grid
from knnsweep.axes.scores import SCORES
from knnsweep.planning.cells import Cells
from knnsweep.planning.problem import Problem
from knnsweep.results.grid_totals import wanted_statistics


def result_bytes(cells: Cells) -> int:
    """The most memory that a sweep's ledger and Dataset need together."""
    return grid_bytes(cells.grid, cells.problem)


def grid_bytes(grid: Grid, problem: Problem) -> int:
    """``result_bytes`` for a grid that may be too large to factor."""
    floats = len(problem.holdouts) * _floats_per_cell(problem)
    if "predictions" in problem.options.keep:
        floats += 5 * _predicted_rows(problem) * max(1, problem.n_targets)
    return 8 * grid.size * floats


def _floats_per_cell(problem: Problem) -> int:
    options, n_classes = problem.options, len(problem.classes)

    def width(statistic: str) -> int:
        if statistic == "confusion":
            return n_classes**2
        return n_classes if statistic.startswith("class_") else max(1, problem.n_targets)

    errors = sum(SCORES[name].error is not None for name in options.scores)
    confusion = width("confusion") if "confusion" in options.keep else 0
    # Ties and recall come unasked, and each step from sums to a variable makes one copy.
    summed = 2 * (sum(map(width, wanted_statistics(options))) + 3)
    shown = 2 * (len(options.scores) + errors + confusion) + 8
    return summed + shown


def _predicted_rows(problem: Problem) -> int:
    """At one point of the grid. Folds that share no query share one vector of rows."""
    vectors = {
        (holdout.kind, holdout.repeat) if problem.folds_partition else holdout: holdout
        for holdout in problem.holdouts
        if holdout.kind != "inner"
    }
    return sum(map(problem.n_rows, vectors.values()))

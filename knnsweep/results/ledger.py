"""Adding up the totals of jobs, and saying what is left to do."""

from collections import defaultdict

import numpy as np
import xarray as xr

from knnsweep.axes.grid import Grid
from knnsweep.axes.scores import SCORES
from knnsweep.method.totals import Totals, query_range
from knnsweep.planning.cells import Cells
from knnsweep.planning.problem import Problem
from knnsweep.results import coverage
from knnsweep.results.coverage import EVERYTHING, NOTHING, Coverage, Range
from knnsweep.results.dataset import build_dataset
from knnsweep.results.fits import SavedFits
from knnsweep.results.provenance import Provenance
from knnsweep.results.tally import Predicted, Tally, spectrum_key, wanted_statistics


class Ledger:
    """The totals of one sweep, and the queries that each of its searches has counted."""

    def __init__(self, cells: Cells, provenance: Provenance) -> None:
        self.cells, self.provenance = cells, provenance
        self.fits: SavedFits | None = None
        self.tally = Tally(len(cells.recipes) * len(cells.holdouts))
        self.covered: list[Coverage] = [NOTHING] * self.tally.n_searches

    def add(self, totals: Totals) -> None:
        """Count a job's totals, but for searches that have already counted any of its range."""
        fresh = self._cover(totals.searches.tolist(), (totals.level, totals.index))
        for name, values in totals.sums.items():
            values = np.broadcast_to(values, (len(fresh), *values.shape[1:]))
            # Impossible cells hold arbitrary values.
            with np.errstate(all="ignore"):
                self.tally.room(name, values.shape[1:])[totals.searches[fresh]] += values[fresh]
        if totals.predictions is not None:
            for position in np.flatnonzero(fresh):
                search = int(totals.searches[position])
                self._keep_predictions(search, totals, totals.predictions[position])
        for search, values in totals.singular_values.items():
            if key := spectrum_key(self.cells, search):
                self.tally.keep_spectrum(key, values)
        for search, reason in totals.failures.items():
            self.tally.failures[int(search)] = reason
            self.covered[search] = EVERYTHING

    def missing(self) -> dict[Range, np.ndarray]:
        """For each query range, the searches with a possible cell that have not counted it."""
        alike: dict[tuple[Coverage, int], list[int]] = defaultdict(list)
        for search in np.flatnonzero(self.cells.possible.any(axis=(2, 3))).tolist():
            alike[self.covered[search], self.n_rows(search)].append(search)
        missing: dict[Range, list[int]] = defaultdict(list)
        for (covered, n_rows), searches in alike.items():
            for gap in coverage.gaps(covered, n_rows):
                missing[gap] += searches
        return {gap: np.sort(missing[gap]) for gap in sorted(missing)}

    def dataset(self, provisional: bool = False) -> xr.Dataset:
        """The grid so far. ``provisional`` also scores searches that lack some of their queries."""
        done = np.reshape([covered == EVERYTHING for covered in self.covered], (-1, 1, 1))
        shown = np.reshape(list(map(bool, self.covered)), (-1, 1, 1)) if provisional else done
        known = dict.fromkeys(wanted_statistics(self.cells.problem.options), shown)
        return build_dataset(self.cells, self.provenance, self.tally, known, done)

    @property
    def failures(self) -> list[str]:
        """The distinct reasons why fits had no answer."""
        return sorted(set(self.tally.failures.values()))

    def n_rows(self, search: int) -> int:
        holdouts = self.cells.holdouts
        return self.cells.problem.n_rows(holdouts[search % len(holdouts)])

    def _cover(self, searches: list[int], new: Range) -> np.ndarray:
        """Record that ``searches`` have counted a range, and say to which of them it is new."""
        after = {
            before: coverage.extended(before, new, self.n_rows(searches[0]))
            for before in {self.covered[search] for search in searches}
            if not coverage.overlaps(before, new)
        }
        fresh = np.array([self.covered[search] in after for search in searches], dtype=bool)
        for search in searches:
            self.covered[search] = after.get(self.covered[search], self.covered[search])
        return fresh

    def _keep_predictions(self, search: int, totals: Totals, values: np.ndarray) -> None:
        recipe, holdout = divmod(search, len(self.cells.holdouts))
        if self.cells.holdouts[holdout].kind == "inner":
            return
        possible = self.cells.possible[recipe, holdout]
        values = np.broadcast_to(values, (*possible.shape, *values.shape[2:]))
        queries = np.flatnonzero(~np.isnan(values[possible]).all(axis=(0, 2)))
        start, _ = query_range(self.n_rows(search), totals.level, totals.index)
        piece = Predicted(start + queries, values[:, :, queries].astype(float, copy=False))
        self.tally.predictions.setdefault(search, []).append(piece)


def result_bytes(cells: Cells) -> int:
    """The most memory that a sweep's ledger and Dataset need together."""
    return grid_bytes(cells.grid, cells.problem)


def grid_bytes(grid: Grid, problem: Problem) -> int:
    """``result_bytes`` for a grid that may be too large to factor."""
    options = problem.options
    n_classes, n_targets = len(problem.classes), max(1, problem.n_targets)
    widths = [
        n_classes if it.startswith("class_") else n_targets for it in wanted_statistics(options)
    ]
    confusion = n_classes**2 if "confusion" in options.keep else 0
    errors = sum(SCORES[name].error is not None for name in options.scores)
    # Ties and recall come unasked, and each step from sums to a variable makes one copy.
    summed = 2 * (sum(widths) + confusion + 3)
    shown = 2 * (len(options.scores) + errors + confusion) + 8
    floats = grid.size * len(problem.holdouts) * (summed + shown)
    if "predictions" in options.keep:
        outer = [holdout for holdout in problem.holdouts if holdout.kind != "inner"]
        whole = {h[:2] if problem.folds_partition else h: problem.n_rows(h) for h in outer}
        floats += 5 * grid.size * sum(whole.values()) * n_targets
    return 8 * floats

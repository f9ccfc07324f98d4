"""Adding up the totals of jobs, and saying what is left to do."""

from collections import defaultdict

import numpy as np
import xarray as xr

from knnsweep.method.totals import Totals, query_range
from knnsweep.planning.cells import Cells
from knnsweep.results import coverage
from knnsweep.results.coverage import EVERYTHING, NOTHING, Coverage, Range
from knnsweep.results.dataset import build_dataset
from knnsweep.results.fits import SavedFits
from knnsweep.results.grid_totals import GridTotals, Predicted, spectrum_key, wanted_statistics
from knnsweep.results.measures import Measures
from knnsweep.results.provenance import Provenance


class Ledger:
    """The totals of one sweep, and the queries that each of its searches has counted."""

    def __init__(self, cells: Cells, provenance: Provenance) -> None:
        self.cells, self.provenance = cells, provenance
        self.fits: SavedFits | None = None
        self.totals = GridTotals(len(cells.recipes) * len(cells.holdouts))
        self.covered: list[Coverage] = [NOTHING] * self.totals.n_searches

    def add(self, job: Totals) -> None:
        """Count a job's totals, but for searches that have already counted any of its range."""
        fresh = self._cover(job.searches.tolist(), (job.level, job.index))
        searches = job.searches[fresh]
        # Impossible cells hold arbitrary values.
        with np.errstate(all="ignore"):
            for name, values in job.sums.items():
                new = values[fresh] if len(values) > 1 else values
                self.totals.widened(name, values.shape[1:])[searches] += new
        if job.predictions is not None:
            for position in np.flatnonzero(fresh):
                self._keep_predictions(int(job.searches[position]), job, job.predictions[position])
        for search, values in job.singular_values.items():
            if key := spectrum_key(self.cells, search):
                self.totals.keep_spectrum(key, values)
        for search, reason in job.failures.items():
            self.totals.failures[int(search)] = reason
            self.covered[search] = EVERYTHING

    def missing(self) -> dict[Range, np.ndarray]:
        """For each query range, the searches with a possible cell that have not counted it."""
        alike: dict[tuple[Coverage, int], list[int]] = defaultdict(list)
        for search in np.flatnonzero(self.cells.possible.any(axis=(2, 3))).tolist():
            alike[self.covered[search], self._n_rows(search)].append(search)
        missing: dict[Range, list[int]] = defaultdict(list)
        for (covered, n_rows), searches in alike.items():
            for gap in coverage.gaps(covered, n_rows):
                missing[gap] += searches
        return {gap: np.array(sorted(missing[gap])) for gap in sorted(missing)}

    def dataset(self, provisional: bool = False) -> xr.Dataset:
        """The grid so far. ``provisional`` also scores searches that lack some of their queries."""
        done = np.array([covered == EVERYTHING for covered in self.covered])[:, None, None]
        shown = done
        if provisional:
            shown = np.array([covered != NOTHING for covered in self.covered])[:, None, None]
        known = dict.fromkeys(wanted_statistics(self.cells.problem.options), shown)
        return build_dataset(Measures(self.cells, self.totals, known, done), self.provenance)

    @property
    def failures(self) -> list[str]:
        """The distinct reasons why fits had no answer."""
        return sorted(set(self.totals.failures.values()))

    def _n_rows(self, search: int) -> int:
        holdouts = self.cells.holdouts
        return self.cells.problem.n_rows(holdouts[search % len(holdouts)])

    def _cover(self, searches: list[int], new: Range) -> np.ndarray:
        """Record that ``searches`` have counted a range, and say to which of them it is new."""
        after = {
            before: coverage.extended(before, new, self._n_rows(searches[0]))
            for before in {self.covered[search] for search in searches}
            if not coverage.overlaps(before, new)
        }
        fresh = np.array([self.covered[search] in after for search in searches], dtype=bool)
        for search in searches:
            self.covered[search] = after.get(self.covered[search], self.covered[search])
        return fresh

    def _keep_predictions(self, search: int, job: Totals, values: np.ndarray) -> None:
        recipe, holdout = divmod(search, len(self.cells.holdouts))
        if self.cells.holdouts[holdout].kind == "inner":
            return
        possible = self.cells.possible[recipe, holdout]
        values = np.broadcast_to(values, (*possible.shape, *values.shape[2:]))
        queries = np.flatnonzero(~np.isnan(values[possible]).all(axis=(0, 2)))
        start, _ = query_range(self._n_rows(search), job.level, job.index)
        piece = Predicted(start + queries, values[:, :, queries].astype(float, copy=False))
        self.totals.predictions.setdefault(search, []).append(piece)

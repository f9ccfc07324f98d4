"""From a grid's totals to each cell's scores and shares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from knnsweep.axes.scores import SCORES, Sums
from knnsweep.planning.cells import Cells
from knnsweep.results.grid_totals import GridTotals


class Measures:
    """Arrays are (recipes, holdouts, ballots, ks, ...), and NaN where a value is not known.

    ``known`` says where each wanted statistic may be shown, and ``done`` where nothing is left to
    count. All broadcast to (searches, ballots, ks).
    """

    def __init__(
        self, cells: Cells, totals: GridTotals, known: Mapping[str, np.ndarray], done: np.ndarray
    ) -> None:
        self.cells, self.totals, self._known = cells, totals, known
        self.possible = cells.possible
        if totals.failures:
            self.possible = self.possible.copy()
            self.possible.reshape(totals.n_searches, -1)[list(totals.failures)] = False
        self.pending = self.possible & ~self._unfold(done)
        self.counted = self.possible & self._unfold(known["n_test"])

    def usable(self, *statistics: str) -> np.ndarray:
        """The cells that have counted all of ``statistics``."""
        usable = self.counted
        for name in statistics:
            usable = usable & self._unfold(self._known[name])
        return usable

    def scores(self) -> dict[str, np.ndarray]:
        names = self.cells.problem.options.scores
        return {name: self._derived(name, SCORES[name].finish) for name in names}

    def errors(self) -> dict[str, np.ndarray]:
        """The standard errors over the queries, for the scores that need more than ``n_test``."""
        return {
            f"{name}_se": self._derived(name, formula)
            for name in self.cells.problem.options.scores
            if (formula := SCORES[name].error)
        }

    def share(self, name: str) -> np.ndarray:
        """A statistic's mean over the queries."""
        sums = self.totals.sums
        if name not in sums:
            return np.full(self.cells.shape, np.nan)
        with np.errstate(all="ignore"):
            return np.where(self.counted, self._unfold(sums[name] / sums["n_test"]), np.nan)

    def confusion(self) -> np.ndarray:
        n_classes = len(self.cells.problem.classes)
        counts = self._unfold(self.totals.widened("confusion", (1, 1, n_classes, n_classes)))
        return np.where(self.usable("confusion")[..., None, None], counts, np.nan)

    def seconds(self) -> np.ndarray:
        """(recipes, holdouts)."""
        spent = self._unfold(self.totals.widened("seconds", (1, 1)))[:, :, 0, 0]
        return np.where(self.counted.any(axis=(2, 3)), spent, np.nan)

    def _derived(self, score: str, formula: Callable[[Sums], Any]) -> np.ndarray:
        usable = self.usable(*SCORES[score].statistics)
        if not usable.any():
            return np.full(usable.shape, np.nan)
        with np.errstate(all="ignore"):
            return np.where(usable, self._unfold(formula(self.totals.sums)), np.nan)

    def _unfold(self, values: np.ndarray) -> np.ndarray:
        """From searches to recipes and holdouts."""
        return values.reshape(self.cells.shape[:2] + values.shape[1:])

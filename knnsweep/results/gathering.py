"""What the parts of a store hold for one grid."""

from typing import NamedTuple

import numpy as np

from knnsweep.planning.cells import Cells
from knnsweep.results.coverage import EVERYTHING, count_rows
from knnsweep.results.folder import Folder
from knnsweep.results.grid_totals import UNASKED, GridTotals, Predicted
from knnsweep.results.ledger import Ledger
from knnsweep.results.parts import Lookup, Match, Part, read_parts

# The same for every ballot and k of a search, whichever of them a part has.
_PER_SEARCH = ("n_test", "seconds")


class Saved(NamedTuple):
    """A part's key, and the grid's numbers for its searches."""

    key: str
    searches: frozenset[int]


class _Progress(NamedTuple):
    """The entry of a part that has counted the most rows of an unfinished search."""

    rows: int
    part: Part
    entry: int


class Gathered:
    """Finished cells are taken from any part, one statistic at a time.

    A search that is under way is only of use from a part that fills the grid, because the jobs
    that finish it compute every ballot, k and statistic.
    """

    def __init__(self, folder: Folder, identity: str, cells: Cells) -> None:
        self.cells, self._grid = cells, Lookup(cells)
        self.totals = GridTotals(len(cells.recipes) * len(cells.holdouts))
        shape = (self.totals.n_searches, *cells.shape[2:])
        self.known = {name: np.zeros(shape, dtype=bool) for name in self._grid.statistics}
        self.damaged: list[str] = []
        self.alike: list[Saved] = []
        """The parts that a resumed ledger holds all of."""
        self.narrower: list[str] = []
        """The parts that it holds all of once it is finished."""
        self._under_way: dict[int, _Progress] = {}
        for part in read_parts(folder, identity, self._grid, self.damaged):
            self._take(part)

    @property
    def done(self) -> np.ndarray:
        """(searches, ballots, ks): the cells that have every statistic."""
        return np.logical_and.reduce(list(self.known.values()))

    def resume(self, ledger: Ledger) -> None:
        """Hand everything to a fresh ledger, so that it misses only what the store lacks."""
        totals, done = self.totals, self.done
        possible = self.cells.possible.reshape(done.shape)
        finished = (done | ~possible).all(axis=(1, 2)) & done.any(axis=(1, 2))
        finished[list(totals.failures)] = True
        for search in np.flatnonzero(finished).tolist():
            ledger.covered[search] = EVERYTHING
        for values in totals.sums.values():
            values[~finished] = 0
        totals.predictions = {
            search: pieces for search, pieces in totals.predictions.items() if finished[search]
        }
        for search, (_, part, entry) in self._under_way.items():
            if not finished[search]:
                self._copy(part, np.array([entry]), np.array([search]))
                ledger.covered[search] = part.covered[entry]
        ledger.totals = totals

    def _take(self, part: Part) -> None:
        entries, searches = part.searches.stored, part.searches.asked
        if part.within_grid and part.fills_grid:
            self.alike.append(Saved(part.key, frozenset(searches.tolist())))
        elif part.within_grid:
            self.narrower.append(part.key)
        for key, values in part.spectra.items():
            self.totals.keep_spectrum(key, values)

        finished = np.zeros(len(entries), dtype=bool)
        for place, (entry, search) in enumerate(np.c_[entries, searches].tolist()):
            if (reason := part.failures[entry]) is not None:
                self.totals.failures[search] = reason
            elif part.covered[entry] == EVERYTHING:
                finished[place] = True
            elif part.fills_grid:
                self._note_progress(part, entry, search)

        if finished.any() and len(part.ballots.asked) and len(part.ks.asked):
            self._copy(part, entries[finished], searches[finished])
            where = np.ix_(searches[finished], part.ballots.asked, part.ks.asked)
            for name in part.statistics & self._grid.statistics:
                self.known[name][where] = True

    def _note_progress(self, part: Part, entry: int, search: int) -> None:
        holdout = self.cells.holdouts[search % len(self.cells.holdouts)]
        rows = count_rows(part.covered[entry], self.cells.problem.n_rows(holdout))
        furthest = self._under_way.get(search)
        if rows > (furthest.rows if furthest else 0):
            self._under_way[search] = _Progress(rows, part, entry)

    def _copy(self, part: Part, entries: np.ndarray, searches: np.ndarray) -> None:
        # A job may return a statistic that its sweep did not ask for, and so did not keep whole.
        wanted = (part.statistics & self._grid.statistics) | UNASKED
        for name, values in part.sums.items():
            if name in wanted:
                self._copy_sums(name, values[entries], searches, (part.ballots, part.ks))
        if "predictions" in self._grid.statistics:
            for entry, search in np.c_[entries, searches].tolist():
                if predicted := part.predicted(entry):
                    self._copy_predictions(predicted, search, part)

    def _copy_sums(
        self, name: str, values: np.ndarray, searches: np.ndarray, matches: tuple[Match, Match]
    ) -> None:
        """A sum stays of length 1 along an axis only where it is alike for all the grid asks."""
        shape = list(values.shape[1:])
        for axis, match in enumerate(matches):
            varies = shape[axis] > 1
            if varies:
                values = values.take(match.stored, axis=axis + 1)
            if varies or not (match.fills_grid or name in _PER_SEARCH):
                shape[axis] = match.n_asked
        held = self.totals.widened(name, tuple(shape))
        places = [
            match.asked if length > 1 else np.zeros(1, dtype=int)
            for match, length in zip(matches, held.shape[1:3], strict=True)
        ]
        held[np.ix_(searches, *places)] = values

    def _copy_predictions(self, new: Predicted, search: int, part: Part) -> None:
        pieces = self.totals.predictions.get(search, [])
        rows = np.union1d(new.rows, pieces[0].rows) if pieces else new.rows
        values = np.full((*self.cells.shape[2:], len(rows), new.values.shape[3]), np.nan)
        for old in pieces:
            values[:, :, np.searchsorted(rows, old.rows)] = old.values
        where = np.ix_(part.ballots.asked, part.ks.asked, np.searchsorted(rows, new.rows))
        values[where] = new.values[np.ix_(part.ballots.stored, part.ks.stored)]
        self.totals.predictions[search] = [Predicted(rows, values)]

"""A part: one immutable file with the totals of some searches, under their explicit settings.

Each search comes with all the query ranges that it had counted. Two parts are therefore never
added together, and no crash, retry or second run can count a query twice.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knnsweep.axes.table import AXES
from knnsweep.planning.cells import Cells
from knnsweep.results.archive import Arrays, Damaged, Header, section, unpack
from knnsweep.results.coverage import Coverage
from knnsweep.results.folder import OWN, Folder
from knnsweep.results.grid_totals import Predicted, holdout_key, spectrum_key, wanted_statistics
from knnsweep.results.ledger import Ledger

PARTS = f"{OWN}/parts"


def snapshot(ledger: Ledger, searches: Sequence[int]) -> tuple[Header, Arrays]:
    """What a part holds of ``searches``. Later totals leave it unchanged."""
    cells, totals = ledger.cells, ledger.totals
    numbers = np.array(searches, dtype=np.int64)
    recipes, recipe_of = np.unique(numbers // len(cells.holdouts), return_inverse=True)
    holdouts, holdout_of = np.unique(numbers % len(cells.holdouts), return_inverse=True)
    header = {
        "statistics": wanted_statistics(cells.problem.options),
        "recipes": [cells.recipes[number] for number in recipes],
        "holdouts": [holdout_key(cells.holdouts[number]) for number in holdouts],
        "ballots": cells.ballots,
        "covered": [sorted(ledger.covered[search]) for search in searches],
        "failures": [totals.failures.get(search) for search in searches],
    }
    arrays = {"recipe": recipe_of, "holdout": holdout_of, "k": cells.ks}
    arrays |= {f"sums/{name}": values[numbers] for name, values in totals.sums.items()}
    for entry, search in enumerate(searches):
        if search in totals.predictions:
            arrays[f"rows/{entry}"], arrays[f"predictions/{entry}"] = totals.predicted(search)
        if totals.spectra and (key := spectrum_key(cells, search)) in totals.spectra:
            arrays[f"spectra/{key}"] = totals.spectra[key]
    return header, arrays


class Match(NamedTuple):
    """Where the items that a part and a grid share lie in each, and how many each has."""

    stored: np.ndarray
    asked: np.ndarray
    n_stored: int
    n_asked: int

    @property
    def fills_grid(self) -> bool:
        return len(self.asked) == self.n_asked

    @property
    def within_grid(self) -> bool:
        return len(self.stored) == self.n_stored


class Lookup:
    """A grid's recipes, holdouts, ballots and ks, by what parts call them."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.statistics = set(wanted_statistics(cells.problem.options))

    @cached_property
    def recipes(self) -> dict[Any, int]:
        return _numbered(map(_settings_key, self.cells.recipes))

    @cached_property
    def holdouts(self) -> dict[Any, int]:
        return _numbered(map(holdout_key, self.cells.holdouts))

    @cached_property
    def ballots(self) -> dict[Any, int]:
        return _numbered(map(_settings_key, self.cells.ballots))

    @cached_property
    def ks(self) -> dict[Any, int]:
        return _numbered(self.cells.ks.tolist())


class Part:
    """A stored part, lined up with a grid. An entry is one of its searches."""

    def __init__(self, key: str, header: Header, arrays: Arrays, grid: Lookup) -> None:
        self.key, self._arrays, self._grid = key, arrays, grid
        self.statistics = set(header["statistics"])
        self.sums, self.spectra = section(arrays, "sums"), section(arrays, "spectra")
        self.failures: list[str | None] = header["failures"]
        self.covered: list[Coverage] = [frozenset(map(tuple, it)) for it in header["covered"]]

        recipes = _find(map(_settings_key, header["recipes"]), grid.recipes)[arrays["recipe"]]
        holdouts = _find(map(tuple, header["holdouts"]), grid.holdouts)[arrays["holdout"]]
        searches = recipes * len(grid.holdouts) + holdouts
        found = np.where((recipes < 0) | (holdouts < 0), -1, searches)
        self.searches = _match(found, len(grid.recipes) * len(grid.holdouts))
        ballots = _find(map(_settings_key, header["ballots"]), grid.ballots)
        self.ballots = _match(ballots, len(grid.ballots))
        self.ks = _match(_find(arrays["k"].tolist(), grid.ks), len(grid.ks))

    @property
    def fills_grid(self) -> bool:
        """Whether each of its searches has every ballot, k and statistic that the grid asks."""
        fills = self.ballots.fills_grid and self.ks.fills_grid
        return fills and self.statistics >= self._grid.statistics

    @property
    def within_grid(self) -> bool:
        """Whether the grid asks for everything that it holds."""
        within = all(match.within_grid for match in (self.searches, self.ballots, self.ks))
        return within and self.statistics <= self._grid.statistics

    def predicted(self, entry: int) -> Predicted | None:
        if f"rows/{entry}" not in self._arrays:
            return None
        return Predicted(self._arrays[f"rows/{entry}"], self._arrays[f"predictions/{entry}"])


def read_parts(folder: Folder, identity: str, grid: Lookup, damaged: list[str]) -> Iterator[Part]:
    """Every part, one at a time. The keys of those that cannot be read go to ``damaged``."""
    seen: set[str] = set()
    # A running sweep replaces parts by merged ones, which a second look finds.
    while unseen := [name for name in folder.names(PARTS) if name not in seen]:
        seen.update(unseen)
        for key in (f"{PARTS}/{name}" for name in unseen if name.startswith(identity)):
            if (content := folder.read(key)) is None:
                continue
            try:
                yield Part(key, *unpack(content), grid)
            except Damaged:
                damaged.append(key)


def _settings_key(settings: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
    """Blind to defaults, so that a part outlives a new axis. As text, since 1 is not 1.0."""
    return frozenset(
        (name, repr(value))
        for name, value in settings.items()
        if name not in AXES or repr(value) != repr(AXES[name].default)
    )


def _numbered(keys: Iterable[Any]) -> dict[Any, int]:
    return {key: number for number, key in enumerate(keys)}


def _find(keys: Iterable[Any], numbers: Mapping[Any, int]) -> np.ndarray:
    return np.array([numbers.get(key, -1) for key in keys], dtype=np.int64)


def _match(found: np.ndarray, n_asked: int) -> Match:
    stored = np.flatnonzero(found >= 0)
    return Match(stored, found[stored], len(found), n_asked)

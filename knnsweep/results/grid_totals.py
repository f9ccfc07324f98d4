"""The statistics gathered so far for every cell of a grid."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from knnsweep.axes.options import Options
from knnsweep.axes.scores import SCORES
from knnsweep.axes.values import NO_LIMIT
from knnsweep.method.splits import Holdout
from knnsweep.planning.cells import Cells

_FITS_BEFORE_PCA = ("scale", "n_features", "select", "pca_solver")
BEFORE_PCA = ("train_size", "per_class", *_FITS_BEFORE_PCA)
UNASKED = frozenset({"seconds", "distance_ties", "vote_ties", "recall"})
"""What jobs return for any cell that it applies to, whatever the scores."""


class Predicted(NamedTuple):
    """Some queries of one search, and their predictions as (ballots, ks, queries, targets)."""

    rows: np.ndarray
    values: np.ndarray


@dataclass
class GridTotals:
    """Statistics by search number. It does not know which of them are complete."""

    n_searches: int
    sums: dict[str, np.ndarray] = field(default_factory=dict)
    """Each (searches, ballots, ks, ...), with length 1 where it does not vary."""
    predictions: dict[int, list[Predicted]] = field(default_factory=dict)
    spectra: dict[str, np.ndarray] = field(default_factory=dict)
    """Singular values, by ``spectrum_key``."""
    failures: dict[int, str] = field(default_factory=dict)

    def widened(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """The sums of ``name``, widened to take ``shape`` for each search."""
        if name not in self.sums:
            self.sums[name] = np.zeros((self.n_searches, *shape))
        held = self.sums[name]
        if held.shape[1:] != shape:
            wide = np.broadcast_shapes(held.shape, (1, *shape))
            if wide != held.shape:
                self.sums[name] = np.broadcast_to(held, wide).copy()
        return self.sums[name]

    def predicted(self, search: int) -> Predicted:
        """All the predictions of a search, in row order."""
        pieces = self.predictions[search]
        if len(pieces) > 1:
            rows = np.concatenate([piece.rows for piece in pieces])
            values = np.concatenate([piece.values for piece in pieces], axis=2)
            order = np.argsort(rows, kind="stable")
            pieces[:] = [Predicted(rows[order], values[:, :, order])]
        return pieces[0]

    def keep_spectrum(self, key: str, values: np.ndarray) -> None:
        if len(values) > len(self.spectra.get(key, ())):
            self.spectra[key] = np.asarray(values, dtype=float)


def wanted_statistics(options: Options) -> tuple[str, ...]:
    """What a cell must hold to be done."""
    read = {name for score in options.scores for name in SCORES[score].statistics}
    return tuple(sorted({"n_test", *read, *options.keep}))


def holdout_key(holdout: Holdout) -> tuple[str, int, int, int]:
    """What a store calls a holdout."""
    return holdout.kind, holdout.repeat, holdout.fold, holdout.inner


def spectrum_key(cells: Cells, search: int) -> str | None:
    """Equal for the searches that share a fitted PCA, in any grid. None without PCA."""
    recipe_number, holdout_number = divmod(search, len(cells.holdouts))
    recipe, holdout = cells.recipes[recipe_number], cells.holdouts[holdout_number]
    if recipe["pca"] == NO_LIMIT:
        return None
    size = int(cells.sizes[recipe_number, holdout_number])
    rows: tuple[object, ...] = holdout_key(holdout)
    if cells.problem.options.fit_on == "subset" and size != holdout.n_pool:
        rows += (size, recipe.get("per_class", NO_LIMIT) != NO_LIMIT)
    elif holdout.kind in ("test", "loo"):
        rows = (holdout.kind,)
    fits = [recipe.get(name) for name in _FITS_BEFORE_PCA]
    return " ".join(map(str, (*rows, *fits)))

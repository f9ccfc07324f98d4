"""The weights of the bilinear similarity, fitted on training rows."""

from dataclasses import dataclass

import numpy as np

from knnsweep.errors import FitError
from knnsweep.method.bilinear.all_pairs import all_pairs_solver
from knnsweep.method.bilinear.masks import Mask, make_mask
from knnsweep.method.bilinear.pairs import draw_pairs
from knnsweep.method.bilinear.sampled_pairs import PairMatrix, sampled_pairs_solver
from knnsweep.method.bilinear.solvers import Solver
from knnsweep.method.steps.sampling import count_features, gather
from knnsweep.method.steps.step import FitRows, Step, Transform

MOST_FEATURES = 4096
MOST_PAIRED_VALUES = 1 << 25
LARGEST_VALUE = 1e50
_ACROSS_CLASSES = {"signed": -1.0, "binary": 0.0}


@dataclass(frozen=True, eq=False)
class Similarity(Transform):
    """Leaves rows as they are, and holds B for each ridge."""

    mask: Mask
    solutions: dict[float | None, np.ndarray | str]
    """The weights on the mask, or the reason that there are none."""

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        return np.ascontiguousarray(X[:, :width])

    def weights(self, ridge: float | None) -> np.ndarray:
        """(features, features) float64. ``ridge`` is None for unit weights."""
        solution = self.solutions[ridge]
        if isinstance(solution, str):
            raise FitError(solution)
        return self.mask.to_matrix(solution)


@dataclass(frozen=True)
class LearnSimilarity(Step):
    """Fits B for several ridges at once. No ridge's B depends on the others."""

    mask: str
    pairs: str = "none"
    pairs_per_bin: int | None = None
    pair_target: str | None = None
    ridges: tuple[float, ...] | None = None
    image_shape: tuple[int, int] | None = None
    seed: int | None = None
    repeat: int | None = None

    def fit(self, training: FitRows) -> Similarity:
        n_features = count_features(training)
        if n_features > MOST_FEATURES:
            raise FitError(
                f"metric='bilinear' takes at most {MOST_FEATURES} features, and the data has "
                f"{n_features}. Reduce them with pca or n_features."
            )
        mask = make_mask(self.mask, n_features, self.image_shape)
        if self.pairs == "none":
            return Similarity(mask, {None: np.ones(mask.size)})
        _check_size(max(abs(tile.X).max() for tile in training.tiles()))
        solve = self._solver(training, mask)
        return Similarity(mask, {ridge: _attempt(solve, ridge) for ridge in self.ridges or ()})

    def _solver(self, training: FitRows, mask: Mask) -> Solver:
        assert self.pair_target is not None
        across = _ACROSS_CLASSES[self.pair_target]
        if self.pairs == "all":
            return all_pairs_solver(training, mask, across)
        assert self.pairs_per_bin is not None
        random = np.random.default_rng([self.seed or 0, self.repeat or 0, *b"pairs"])
        pairs = draw_pairs(training, self.pairs, self.pairs_per_bin, random)
        used, (first, second) = np.unique(pairs, return_inverse=True)
        if len(used) * mask.n_features > MOST_PAIRED_VALUES:
            raise FitError(
                f"pairs_per_bin={self.pairs_per_bin} pairs up {len(used)} rows, and the limit at "
                f"{mask.n_features} features is {MOST_PAIRED_VALUES // mask.n_features}. "
                "Use fewer, or pairs='all', which streams the rows."
            )
        targets = np.where(np.equal(*training.targets[pairs]), 1.0, across)
        matrix = PairMatrix(gather(training, used), first, second, mask)
        return sampled_pairs_solver(matrix, targets)


def _check_size(largest: float) -> None:
    """The fit sums fourth powers, which must neither overflow nor vanish."""
    if largest and not 1 / LARGEST_VALUE <= largest <= LARGEST_VALUE:
        raise FitError(
            f"The largest feature is {largest:g} in size, and a bilinear fit needs one between "
            f"{1 / LARGEST_VALUE:g} and {LARGEST_VALUE:g}. Use scale='standard'."
        )


def _attempt(solve: Solver, ridge: float) -> np.ndarray | str:
    try:
        return solve(ridge)
    except FitError as error:
        return str(error)

"""Keep the features that say most about the target."""

from dataclasses import dataclass

import numpy as np

from knnsweep.method.relevance import variance
from knnsweep.method.relevance.information import mutual_information
from knnsweep.method.relevance.relief import relief
from knnsweep.method.steps.step import FitRows, MergeableStep, Step, Tile, Transform

_MEASURES = {"mutual_info": mutual_information, "relief": relief}
_DECIMALS = 12


@dataclass(frozen=True, eq=False)
class Selection(Transform):
    """Columns from the most relevant down. Equals keep their order, and constants come last."""

    relevance: np.ndarray

    @property
    def order(self) -> np.ndarray:
        # Every measure is of order 1 at most, so this keeps noise from deciding between equals.
        return np.argsort(-self.relevance.round(_DECIMALS), kind="stable")

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        return X.take(self.order[:width], axis=1)


@dataclass(frozen=True)
class SelectByFScore(MergeableStep):
    def partial(self, tile: Tile) -> variance.Moments:
        return variance.measure(tile)

    def merge(self, earlier: variance.Moments, later: variance.Moments) -> variance.Moments:
        return variance.merge(earlier, later)

    def finish(self, summary: variance.Moments) -> Selection:
        return Selection(variance.explained_share(summary))


@dataclass(frozen=True)
class SelectFeatures(Step):
    """Selection by a measure that samples rows when there are many."""

    method: str
    seed: int

    def fit(self, training: FitRows) -> Selection:
        random = np.random.default_rng([self.seed, *b"select"])
        return Selection(_MEASURES[self.method](training, random))


def selection_step(method: str, seed: int) -> Step:
    """The step for a value of the ``select`` axis."""
    return SelectByFScore() if method == "f_score" else SelectFeatures(method, seed)

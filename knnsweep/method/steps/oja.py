"""Principal components learned from a stream of rows, without a covariance matrix."""

from dataclasses import dataclass

import numpy as np

from knnsweep.kernels import sanger
from knnsweep.kernels.lanes import DOUBLES
from knnsweep.kernels.products import project
from knnsweep.method.steps.pca import Projection
from knnsweep.method.steps.step import FitRows, Step

UPDATES = 100_000
FEWEST_PASSES, MOST_PASSES = 10, 100
FIRST_WINDOW = 100
LAST_WINDOW_IN_PASSES = 4


@dataclass(frozen=True)
class Oja(Step):
    """Oja's rule in Sanger's form. The leading components are the same at any ``width``."""

    seed: int
    width: int

    def fit(self, training: FitRows) -> Projection:
        mean, unit = _mean_and_unit(training)
        learned = self._learn(training, mean, unit)
        largest = np.take_along_axis(learned, abs(learned).argmax(axis=1)[:, None], axis=1)
        components = np.ascontiguousarray((learned * np.sign(largest)).T)
        squares = np.zeros(len(learned))
        for tile in training.tiles():
            # Transposed, so that numpy adds a component's terms in the same order at any width.
            outputs = (project(tile.X, components, mean) / unit).T.copy()
            squares += (outputs**2).sum(axis=1)
        return Projection(mean, components, unit * np.sqrt(squares))

    def _learn(self, training: FitRows, mean: np.ndarray, unit: float) -> np.ndarray:
        """(components, features), orthonormal."""
        n_features = len(mean)
        padding = -n_features % DOUBLES
        learned = np.zeros((min(self.width, n_features), n_features + padding))
        energies = np.zeros(len(learned))
        random = np.random.default_rng([self.seed, *b"oja"])
        for window in _windows(len(training.rows)):
            for tile in training.tiles():
                centred = (random.permutation(tile.X) - mean) / unit
                padded = np.pad(centred, ((0, 0), (0, padding)))
                sanger.learn(padded, learned, energies, 1 - 1 / window)
        sanger.orthonormalise(learned)
        return learned[:, :n_features]


def count_passes(n_rows: int) -> int:
    return min(max(UPDATES // max(n_rows, 1), FEWEST_PASSES), MOST_PASSES)


def _mean_and_unit(training: FitRows) -> tuple[np.ndarray, float]:
    """The mean, and a length in whose units squares neither overflow nor vanish."""
    # Taken about the first row, so that a constant feature centres to exactly 0.
    origin = next(training.tiles()).X[0]
    total, unit = np.zeros(len(origin)), 0.0
    for tile in training.tiles():
        offsets = tile.X - origin
        total, unit = total + offsets.sum(axis=0), max(unit, abs(offsets).max())
    return origin + total / len(training.rows), unit or 1.0


def _windows(n_rows: int) -> np.ndarray:
    """How many rows the rule remembers in each pass.

    A short memory moves fast. The last spans several passes, so that row order hardly matters.
    """
    passes = count_passes(n_rows)
    return np.geomspace(FIRST_WINDOW, max(FIRST_WINDOW, LAST_WINDOW_IN_PASSES * n_rows), passes)

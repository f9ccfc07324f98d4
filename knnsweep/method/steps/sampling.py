"""Some of a fit's rows in memory, for the fits that cannot work from a stream."""

import numpy as np

from knnsweep.method.steps.step import FitRows

SAMPLE_ROWS = 20_000
SAMPLE_VALUES = 1 << 24


def count_features(training: FitRows) -> int:
    return next(training.tiles()).X.shape[1]


def gather(training: FitRows, positions: np.ndarray) -> np.ndarray:
    """The features at ascending ``positions`` among the fit's rows, in one pass."""
    gathered = np.empty((len(positions), count_features(training)))
    start = 0
    for tile in training.tiles():
        low, high = np.searchsorted(positions, [start, start + len(tile.X)])
        gathered[low:high] = tile.X[positions[low:high] - start]
        start += len(tile.X)
    return gathered


def sample(training: FitRows, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The features and targets of every row, or of a bounded random sample, in row order."""
    size = max(2, min(SAMPLE_ROWS, SAMPLE_VALUES // count_features(training)))
    positions = at_most(size, len(training.rows), random)
    return gather(training, positions), training.targets[positions]


def at_most(size: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to ``size`` distinct ascending numbers below ``count``."""
    return np.sort(random.choice(count, min(size, count), replace=False))


def class_sums(X: np.ndarray, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """(classes, features): the sum of each class's rows."""
    sums = np.zeros((n_classes, X.shape[1]))
    for label in np.unique(classes):
        sums[label] = X[classes == label].sum(axis=0)
    return sums

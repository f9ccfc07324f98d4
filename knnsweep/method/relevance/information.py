"""Mutual information between each feature and the target, from counts in quantile bins."""

import numpy as np
from scipy.special import entr

from knnsweep.method.steps.sampling import sample
from knnsweep.method.steps.step import FitRows

FEWEST_BINS, MOST_BINS = 4, 32


def mutual_information(training: FitRows, random: np.random.Generator) -> np.ndarray:
    """In nats, averaged over the targets. A sample places the bins, and every row is counted."""
    n_bins = int(np.clip(round(len(training.rows) ** (1 / 3)), FEWEST_BINS, MOST_BINS))
    edges = _edges(sample(training, random)[0], n_bins)
    if training.n_classes:
        outcomes, n_outcomes = training.targets[None, :], training.n_classes
    else:
        columns = zip(training.targets.T, _edges(training.targets, n_bins), strict=True)
        outcomes, n_outcomes = np.array([_bins(*column) for column in columns]), n_bins
    counts = np.zeros((len(outcomes), len(edges), n_bins, n_outcomes), dtype=np.int64)
    low, high, start = np.inf, -np.inf, 0
    for tile in training.tiles():
        bins = np.array([_bins(*column) for column in zip(tile.X.T, edges, strict=True)])
        for table, outcome in zip(counts, outcomes[:, start : start + len(tile.X)], strict=True):
            cells = (np.arange(len(edges))[:, None] * n_bins + bins) * n_outcomes + outcome
            np.add.at(table.reshape(-1), cells.ravel(), 1)
        low, high = np.minimum(low, tile.X.min(axis=0)), np.maximum(high, tile.X.max(axis=0))
        start += len(tile.X)
    joint = counts.reshape(*counts.shape[:2], -1)
    shared = _entropy(counts.sum(axis=3)) + _entropy(counts.sum(axis=2)) - _entropy(joint)
    return np.where(low < high, shared.mean(axis=0), -np.inf)


def _edges(X: np.ndarray, n_bins: int) -> np.ndarray:
    return np.sort(X, axis=0)[np.arange(1, n_bins) * len(X) // n_bins].T.copy()


def _bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A value so common that it is several edges gets a bin to itself, the middle one."""
    return (edges.searchsorted(values, "left") + edges.searchsorted(values, "right")) // 2


def _entropy(counts: np.ndarray) -> np.ndarray:
    """With Miller and Madow's correction, lest features win by filling more bins."""
    rows = counts.sum(axis=-1)
    plain = entr(counts / rows[..., None]).sum(axis=-1)
    return plain + (np.count_nonzero(counts, axis=-1) - 1) / (2 * rows)

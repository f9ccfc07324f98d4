"""Mutual information between each feature and the target, from counts in quantile bins."""

import numpy as np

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
        outcomes, n_outcomes = _bins(training.targets, _edges(training.targets, n_bins)), n_bins
    counts = np.zeros((len(outcomes), len(edges), n_bins, n_outcomes), dtype=np.int64)
    low, high, start = np.inf, -np.inf, 0
    for tile in training.tiles():
        _count(counts, _bins(tile.X, edges), outcomes[:, start : start + len(tile.X)])
        low, high = np.minimum(low, tile.X.min(axis=0)), np.maximum(high, tile.X.max(axis=0))
        start += len(tile.X)
    joint = counts.reshape(*counts.shape[:2], -1)
    shared = _entropy(counts.sum(axis=3)) + _entropy(counts.sum(axis=2)) - _entropy(joint)
    return np.where(low < high, shared.mean(axis=0), -np.inf)


def _count(counts: np.ndarray, bins: np.ndarray, outcomes: np.ndarray) -> None:
    """Add (features, rows) and (targets, rows) to (targets, features, bins, outcomes)."""
    _, n_features, n_bins, n_outcomes = counts.shape
    # Flat positions, since add.at is slow with several indices.
    starts = (np.arange(n_features)[:, None] * n_bins + bins) * n_outcomes
    for table, outcome in zip(counts, outcomes, strict=True):
        np.add.at(table.reshape(-1), (starts + outcome).ravel(), 1)


def _edges(X: np.ndarray, n_bins: int) -> np.ndarray:
    """(columns, bins - 1): the quantiles of each column."""
    return np.sort(X, axis=0)[np.arange(1, n_bins) * len(X) // n_bins].T.copy()


def _bins(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(columns, rows). A value so common that it is several edges gets the middle bin to itself."""
    return np.array(
        [
            (own.searchsorted(column, "left") + own.searchsorted(column, "right")) // 2
            for column, own in zip(X.T, edges, strict=True)
        ]
    )


def _entropy(counts: np.ndarray) -> np.ndarray:
    """With Miller and Madow's correction, lest features win by filling more bins."""
    from scipy.special import entr

    rows = counts.sum(axis=-1)
    plain = entr(counts / rows[..., None]).sum(axis=-1)
    return plain + (np.count_nonzero(counts, axis=-1) - 1) / (2 * rows)

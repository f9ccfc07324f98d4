"""ReliefF: a good feature differs between near rows whose targets differ, and only between them."""

import numpy as np

from knnsweep.method.search.direct import nearest
from knnsweep.method.steps.sampling import at_most, sample
from knnsweep.method.steps.step import FitRows

N_NEIGHBOURS = 10
MOST_PROBES = 2000


def relief(training: FitRows, random: np.random.Generator) -> np.ndarray:
    """Kononenko's ReliefF for classes, and its regression form RReliefF, on features in [0, 1]."""
    X, targets = sample(training, random)
    X = _to_unit_range(X)
    varies = X.any(axis=0)
    if not varies.any():
        return np.zeros(X.shape[1])
    probes = at_most(MOST_PROBES, len(X), random)
    weigh = _for_classes if training.n_classes else _for_numbers
    return np.where(varies, weigh(X, targets, probes), -np.inf)


def _for_classes(X: np.ndarray, classes: np.ndarray, probes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(classes)
    weights = np.zeros(X.shape[1])
    for label in np.flatnonzero(sizes):
        members = np.flatnonzero(classes == label)
        own, others = probes[classes[probes] == label], probes[classes[probes] != label]
        hits = _neighbours(X, members, own, among=True)
        for rows in hits:
            weights -= abs(X[own] - X[rows]).sum(axis=0) / len(hits)
        prior = sizes[label] / (len(X) - sizes[classes[others], None])
        misses = _neighbours(X, members, others, among=False)
        for rows in misses:
            weights += (prior * abs(X[others] - X[rows])).sum(axis=0) / len(misses)
    return weights / len(probes)


def _for_numbers(X: np.ndarray, targets: np.ndarray, probes: np.ndarray) -> np.ndarray:
    targets = _to_unit_range(targets)
    near = _neighbours(X, np.arange(len(X)), probes, among=True)
    unlike = abs(targets[probes] - targets[near]).mean(axis=2)
    like = 1 - unlike
    # The mean difference between unlike neighbours, less that between like ones.
    shares = unlike / (unlike.sum() or 1) - like / (like.sum() or 1)
    weights = np.zeros(X.shape[1])
    for rows, share in zip(near, shares, strict=True):
        weights += (share[:, None] * abs(X[probes] - X[rows])).sum(axis=0)
    return weights


def _neighbours(X: np.ndarray, members: np.ndarray, probes: np.ndarray, among: bool) -> np.ndarray:
    """(rank, probes): the nearest members. A probe ``among`` them is not its own neighbour."""
    count = min(N_NEIGHBOURS, len(members) - among)
    if count == 0 or len(probes) == 0:
        return np.empty((0, len(probes)), dtype=int)
    rows = members[nearest(X[members], X[probes], count + among)[1]]
    itself_last = np.argsort(rows == probes[:, None], axis=1, kind="stable")
    return np.take_along_axis(rows, itself_last[:, :count], axis=1).T


def _to_unit_range(X: np.ndarray) -> np.ndarray:
    spread = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(spread > 0, spread, 1)

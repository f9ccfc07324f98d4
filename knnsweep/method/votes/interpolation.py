"""Joining the dots of a single feature. It reads every row, and neither k nor weights."""

import numpy as np

from knnsweep.method.neighbours import Surroundings


class _Side:
    """For each query, the largest x at or below it so far, and the targets found there."""

    def __init__(self, queries: np.ndarray, n_targets: int) -> None:
        self.queries = queries
        self.x = np.full_like(queries, -np.inf)
        self.totals, self.counts = np.zeros((len(queries), n_targets)), np.zeros_like(queries)

    def see(self, x: np.ndarray, admitted: np.ndarray, targets: np.ndarray) -> None:
        below = admitted & (x <= self.queries)
        found = np.where(below, x, -np.inf).max(axis=1, keepdims=True, initial=-np.inf)
        unbeaten, self.x = found <= self.x, np.maximum(found, self.x)
        there = below & (x == self.x)
        self.totals = self.totals * unbeaten + there @ targets
        self.counts = self.counts * unbeaten + there.sum(axis=1, keepdims=True)

    @property
    def means(self) -> np.ndarray:
        return self.totals / np.maximum(self.counts, 1)


def interpolate(
    surroundings: Surroundings, slot: int, queries: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """(queries, targets). Repeated x are averaged, and the line is flat outside their range."""
    points = surroundings.query_coordinates(slot, queries)
    if points.shape[1] != 1:
        return np.zeros((len(queries), targets.shape[1]))  # These cells are impossible.
    left, right = _Side(points, targets.shape[1]), _Side(-points, targets.shape[1])
    for rows, distances, coordinates in surroundings.stream(slot, queries):
        x, admitted = coordinates[:, 0].astype(float), distances < np.inf
        left.see(x, admitted, targets[rows])
        right.see(-x, admitted, targets[rows])
    gap = -right.x - left.x
    along = np.divide(
        points - left.x, gap, out=np.zeros_like(gap), where=(gap > 0) & (gap < np.inf)
    )
    return np.where(left.counts > 0, left.means + along * (right.means - left.means), right.means)

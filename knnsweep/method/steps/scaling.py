"""Steps that treat each feature alone: filling gaps and scaling."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnsweep.kernels.moments import measure_spread, rescale
from knnsweep.method.steps.step import MergeableStep, Tile, Transform


@dataclass(frozen=True, eq=False)
class Filling(Transform):
    means: np.ndarray

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        return np.where(np.isnan(X[:, :width]), self.means[:width], X[:, :width])


class _Present(NamedTuple):
    counts: np.ndarray
    sums: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class FillGaps(MergeableStep):
    """A gap becomes its feature's mean, or 0 if the feature has no value at all."""

    def partial(self, tile: Tile) -> _Present:
        X = tile.X
        counts = np.count_nonzero(X == X, axis=0)
        return _Present(counts, np.nansum(X, axis=0), np.fmin.reduce(X), np.fmax.reduce(X))

    def merge(self, earlier: _Present, later: _Present) -> _Present:
        low, high = np.fmin(earlier.low, later.low), np.fmax(earlier.high, later.high)
        return _Present(earlier.counts + later.counts, earlier.sums + later.sums, low, high)

    def finish(self, summary: _Present) -> Filling:
        # A constant feature must stay constant, or a scaler would blow its rounding noise up.
        means = summary.sums / np.maximum(summary.counts, 1)
        return Filling(np.where(summary.low == summary.high, summary.low, means))


@dataclass(frozen=True, eq=False)
class Scaling(Transform):
    shift: np.ndarray
    scale: np.ndarray

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        scaled = np.empty((len(X), width))
        rescale(X, self.shift, self.scale, scaled)
        return scaled


class _Spread(NamedTuple):
    """The mean is kept relative to one row, so that a large offset costs no digits."""

    n_rows: int
    origin: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Scale(MergeableStep):
    """Standard or min-max scaling. A constant feature keeps scale 1."""

    method: str

    def partial(self, tile: Tile) -> _Spread:
        low, high, mean, deviation = np.zeros((4, tile.X.shape[1]))
        measure_spread(tile.X, low, high, mean, deviation)
        return _Spread(len(tile.X), tile.X[0].copy(), mean, deviation, low, high)

    def merge(self, earlier: _Spread, later: _Spread) -> _Spread:
        n_rows = earlier.n_rows + later.n_rows
        a, b = earlier.n_rows / n_rows, later.n_rows / n_rows
        gap = (later.origin - earlier.origin) + (later.mean - earlier.mean)
        within = np.hypot(np.sqrt(a) * earlier.deviation, np.sqrt(b) * later.deviation)
        deviation = np.hypot(within, np.sqrt(a * b) * gap)
        low, high = np.minimum(earlier.low, later.low), np.maximum(earlier.high, later.high)
        return _Spread(n_rows, earlier.origin, earlier.mean + b * gap, deviation, low, high)

    def finish(self, summary: _Spread) -> Scaling:
        if self.method == "standard":
            shift, scale = summary.origin + summary.mean, summary.deviation
        else:
            shift, scale = summary.low, summary.high - summary.low
        return Scaling(shift, np.where(scale > 0, scale, 1.0))

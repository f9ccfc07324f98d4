"""Exact principal components."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnsweep.kernels.products import project
from knnsweep.method.steps.step import FitRows, MergeableStep, Step, Tile, Transform


@dataclass(frozen=True, eq=False)
class Projection(Transform):
    """Centres rows and projects them. Components that it does not hold project to 0."""

    mean: np.ndarray
    components: np.ndarray
    """(features, components)."""
    singular_values: np.ndarray

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        components = self.components[:, :width]
        if components.shape[1] < width:
            components = np.pad(components, ((0, 0), (0, width - components.shape[1])))
        return project(X, components, self.mean)


def _projection(
    mean: np.ndarray, components: np.ndarray, singular_values: np.ndarray
) -> Projection:
    """From components in descending order: drop those that are noise, and fix each sign."""
    noise = np.sqrt(8 * len(mean) * np.finfo(float).eps) * singular_values[0]
    real = singular_values > noise
    components = components[:, real]
    leading = components[np.abs(components).argmax(axis=0), np.arange(components.shape[1])]
    spectrum = np.zeros(len(mean))
    spectrum[: real.sum()] = singular_values[real]
    return Projection(mean, components * np.sign(leading), spectrum)


class _Scatter(NamedTuple):
    """The scatter matrix is in units of ``unit`` squared, where it cannot overflow or vanish."""

    n_rows: int
    origin: np.ndarray
    mean: np.ndarray
    unit: float
    scatter: np.ndarray


def _unit_of(values: np.ndarray) -> float:
    """A power of two near the largest magnitude, so that dividing by it is exact."""
    return float(2.0 ** np.frexp(max(values.max(), -values.min(), 1e-300))[1])


@dataclass(frozen=True)
class PCA(MergeableStep):
    """By the eigenvectors of the scatter matrix."""

    def partial(self, tile: Tile) -> _Scatter:
        centred = tile.X - tile.X[0]
        mean = centred.mean(axis=0)
        centred -= mean
        unit = _unit_of(centred)
        centred *= 1 / unit
        return _Scatter(len(centred), tile.X[0].copy(), mean, unit, centred.T @ centred)

    def merge(self, earlier: _Scatter, later: _Scatter) -> _Scatter:
        n_rows = earlier.n_rows + later.n_rows
        gap = (later.origin - earlier.origin) + (later.mean - earlier.mean)
        unit = max(earlier.unit, later.unit, _unit_of(gap))
        scatter = np.outer(gap / unit, gap / unit) * (earlier.n_rows * later.n_rows / n_rows)
        for side in (earlier, later):
            scatter += side.scatter * (side.unit / unit) ** 2
        mean = earlier.mean + gap * (later.n_rows / n_rows)
        return _Scatter(n_rows, earlier.origin, mean, unit, scatter)

    def finish(self, summary: _Scatter) -> Projection:
        eigenvalues, vectors = np.linalg.eigh(summary.scatter)
        singular_values = summary.unit * np.sqrt(np.maximum(eigenvalues[::-1], 0))
        return _projection(summary.origin + summary.mean, vectors[:, ::-1], singular_values)


@dataclass(frozen=True)
class WidePCA(Step):
    """For fewer rows than features, where the rows are smaller than their scatter matrix."""

    def fit(self, training: FitRows) -> Projection:
        centred = np.concatenate([tile.X for tile in training.tiles()])
        origin = centred[0].copy()
        centred -= origin
        mean = centred.mean(axis=0)
        centred -= mean
        vectors, singular_values, _ = np.linalg.svd(centred.T, full_matrices=False)
        return _projection(origin + mean, vectors, singular_values)

"""Coordinates in which typical rows are of moderate size, as compact sketches need."""

import math
from typing import NamedTuple

import numpy as np

from knnsweep.kernels.packing import shift_rows
from knnsweep.method.slicing import evenly

_SAMPLE_VALUES, _FEWEST_SAMPLED, _MOST_SAMPLED = 2**16, 16, 48


class Frame(NamedTuple):
    """Where typical rows lie. It is taken from a sample, and affects speed but never results."""

    centre: np.ndarray
    scale: float
    """A power of two that brings a typical row's largest coordinate into [2, 4)."""
    sample: np.ndarray
    """Shifted and scaled."""

    @classmethod
    def of(cls, X: np.ndarray, width: int) -> "Frame":
        n_rows = min(max(_SAMPLE_VALUES // width, _FEWEST_SAMPLED), _MOST_SAMPLED)
        sample = evenly(X[:, :width], n_rows)
        centre = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
        radii = np.sort(np.abs(sample - centre).max(axis=1))
        scale = 2.0 ** min(max(2 - math.frexp(radii[len(radii) // 2] or radii[-1])[1], -960), 960)
        return cls(centre, scale, shifted(sample, centre, scale))


def shifted(X: np.ndarray, centre: np.ndarray, scale: float) -> np.ndarray:
    out = np.empty((len(X), len(centre)), np.float32)
    shift_rows(X, centre, scale, out)
    return out

"""Distances between images that forgive small changes of shape."""

from pkgutil import resolve_name

import numpy as np

from knnsweep.axes.metrics import METRICS, Metric
from knnsweep.errors import FitError
from knnsweep.kernels.frames import Images

LARGEST_PIXEL = 1e60
"""Tangent distance sums fourth powers."""


def image_distances(
    metric: Metric,
    image_shape: tuple[int, int],
    queries: np.ndarray,
    candidates: np.ndarray,
    positions: np.ndarray,
) -> np.ndarray:
    """(queries, shortlist) distances to ``candidates[positions]``, inf where a position is -1.

    Each depends on its own pair alone, and is exactly 0 for equal images. The metric's kernel
    computes them from the queries and candidates as ``Images``, the positions, height and width.
    """
    # From this process's table: a pickled record need not know where kernels are now.
    return resolve_name(METRICS[metric.name].kernel)(
        _with_backgrounds(queries, image_shape),
        _with_backgrounds(candidates, image_shape),
        np.ascontiguousarray(positions, dtype=np.int32),
        *image_shape,
    )


def _with_backgrounds(pixels: np.ndarray, shape: tuple[int, int]) -> Images:
    """An image's background is the median of its border."""
    pixels = np.require(pixels, np.float64, ["C", "W"])
    largest = max(pixels.max(initial=0), -pixels.min(initial=0))
    if largest > LARGEST_PIXEL:
        raise FitError(
            f"A pixel is {largest:g} in size, and image metrics take up to {LARGEST_PIXEL:g}. "
            "Rescale the images."
        )
    border = np.ones(shape, dtype=bool)
    border[1:-1, 1:-1] = False
    return Images(pixels, np.median(pixels[:, border.ravel()], axis=1))

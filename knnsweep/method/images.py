"""Distances between images that forgive small changes of shape."""

import numpy as np

from knnsweep.errors import InputError
from knnsweep.kernels.deformation import deformation_distances
from knnsweep.kernels.tangent import tangent_distances

# Chosen on the USPS training set alone.
DEFORMATION_STIFFNESS = 0.125
DEFORMATION_BACKWARD_SHARE = 0.125
TANGENT_STIFFNESS = 0.01
TANGENT_SMOOTHING = 0.65

LARGEST_PIXEL = 1e60
"""Tangent distance sums fourth powers."""


def image_distances(
    metric_name: str,
    image_shape: tuple[int, int],
    queries: np.ndarray,
    candidates: np.ndarray,
    positions: np.ndarray,
) -> np.ndarray:
    """(queries, shortlist) distances to ``candidates[positions]``, inf where a position is -1.

    Each depends on its own pair alone, and is exactly 0 for equal images.
    """
    pairs = (
        *_with_backgrounds(queries, image_shape),
        *_with_backgrounds(candidates, image_shape),
        np.ascontiguousarray(positions, dtype=np.int32),
        *image_shape,
    )
    distances, *constants = {
        "deformation": (deformation_distances, DEFORMATION_STIFFNESS, DEFORMATION_BACKWARD_SHARE),
        "tangent": (tangent_distances, gaussian_taps(TANGENT_SMOOTHING), TANGENT_STIFFNESS),
    }[metric_name]
    return distances(*pairs, *constants)


def gaussian_taps(sigma: float) -> np.ndarray:
    """The weights at 0, 1 and 2 pixels of a five-pixel filter."""
    taps = np.exp(-((np.arange(3) / sigma) ** 2) / 2)
    return taps / (2 * taps.sum() - taps[0])


def _with_backgrounds(images: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The images, and the value that each has beyond its edge: the median of its border."""
    images = np.require(images, np.float64, ["C", "W"])
    if (largest := max(images.max(initial=0), -images.min(initial=0))) > LARGEST_PIXEL:
        raise InputError(
            f"A pixel is {largest:g} in size, and image metrics take up to {LARGEST_PIXEL:g}. "
            "Rescale the images."
        )
    border = np.ones(shape, dtype=bool)
    border[1:-1, 1:-1] = False
    return images, np.median(images[:, border.ravel()], axis=1)

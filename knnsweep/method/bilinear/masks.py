"""Which entries of B exist."""

from typing import NamedTuple

import numpy as np


class Mask(NamedTuple):
    """Entry e of a vector of weights is B[left[e], right[e]], in row-major order."""

    n_features: int
    left: np.ndarray
    right: np.ndarray

    @property
    def size(self) -> int:
        return len(self.left)

    @property
    def is_full(self) -> bool:
        return self.size == self.n_features**2

    def to_matrix(self, weights: np.ndarray) -> np.ndarray:
        matrix = np.zeros((self.n_features, self.n_features))
        matrix[self.left, self.right] = weights
        return matrix

    def to_weights(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[self.left, self.right]


def make_mask(name: str, n_features: int, image_shape: tuple[int, int] | None) -> Mask:
    if name == "neighbor":
        assert image_shape is not None
        adjacent = [abs(np.subtract.outer(range(n), range(n))) <= 1 for n in image_shape]
        exists = np.kron(*adjacent)
    elif name == "full":
        exists = np.ones((n_features, n_features), dtype=bool)
    else:
        exists = np.eye(n_features, dtype=bool)
    return Mask(n_features, *np.nonzero(exists))

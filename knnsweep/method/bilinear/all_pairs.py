"""The fit to every ordered pair of rows, from G = XᵀX and the class sums alone."""

from collections.abc import Callable
from functools import partial

import numpy as np

from knnsweep.method.bilinear import solvers
from knnsweep.method.bilinear.masks import Mask
from knnsweep.method.bilinear.solvers import Operator, Solver
from knnsweep.method.steps.sampling import class_sums
from knnsweep.method.steps.step import FitRows

RANK_FLOOR = 1e-12


def all_pairs_solver(training: FitRows, mask: Mask, across: float) -> Solver:
    """Solves G B G + ridge·B = XᵀTX on the mask, where T is 1 within a class, else ``across``."""
    gram = np.zeros((mask.n_features, mask.n_features))
    sums = np.zeros((training.n_classes, mask.n_features))
    for tile in training.tiles():
        gram += tile.X.T @ tile.X
        sums += class_sums(tile.X, tile.targets, training.n_classes)
    total = sums.sum(axis=0)
    moment = mask.to_weights((1 - across) * sums.T @ sums + across * np.outer(total, total))
    if mask.is_full:
        inverse = kronecker_inverse(gram, gram)
        return lambda ridge: inverse(ridge)(moment)
    if (mask.size + mask.n_features) // 2 <= solvers.LARGEST_DIRECT:
        return _solve_upper_half(gram, moment, mask)
    diagonal = gram.diagonal()[mask.left] * gram.diagonal()[mask.right]
    return lambda ridge: solvers.iterate_twice(
        lambda weights: mask.to_weights(gram @ mask.to_matrix(weights) @ gram),
        moment,
        ridge,
        solvers.divide_by(diagonal, ridge),
    )


def kronecker_inverse(left: np.ndarray, right: np.ndarray) -> Callable[[float], Operator]:
    """For a ridge, the map from R to the B of left·B·right + ridge·B = R, both flattened."""
    left_values, U = solvers.spectrum(left.copy(), RANK_FLOOR)
    right_values, V = left_values, U
    if right is not left:
        right_values, V = solvers.spectrum(right.copy(), RANK_FLOOR)
    values = np.outer(left_values, right_values)

    def solve(ridge: float, R: np.ndarray) -> np.ndarray:
        rotated = U.T @ R.reshape(left.shape) @ V
        return (U @ (rotated / (values + ridge)) @ V.T).ravel()

    return lambda ridge: partial(solve, ridge)


def _solve_upper_half(gram: np.ndarray, moment: np.ndarray, mask: Mask) -> Solver:
    """B is symmetric here, so the unknowns are its coordinates in a symmetric unit basis."""
    upper = mask.left <= mask.right
    half = Mask(mask.n_features, mask.left[upper], mask.right[upper])
    i, j = half.left, half.right
    # The basis matrix of (i, j) is share·(E_ij + E_ji).
    share = np.where(i == j, 0.5, np.sqrt(0.5))
    system = gram[np.ix_(i, i)] * gram[np.ix_(j, j)]
    crossed = gram[np.ix_(i, j)]
    system += crossed * crossed.T
    del crossed
    system *= 2 * np.outer(share, share)
    solve = solvers.solve_directly(system, 2 * share * moment[upper])

    def weights(ridge: float) -> np.ndarray:
        triangle = half.to_matrix(share * solve(ridge))
        return mask.to_weights(triangle + triangle.T)

    return weights

"""The fit to a list of pairs. Their matrix Φ, a row of products for each pair, is never whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from knnsweep.method.bilinear import solvers
from knnsweep.method.bilinear.all_pairs import kronecker_inverse
from knnsweep.method.bilinear.masks import Mask
from knnsweep.method.bilinear.solvers import Operator, Solver

_BLOCK_VALUES = 1 << 22
_CACHED_VALUES = 1 << 15
_LANDMARK_VALUES = 45_000_000
"""The preconditioner holds three arrays of this size."""
MOST_LANDMARKS = 2000
_JITTER = 1e-8
_PAIR_TOLERANCE = 1e-8


@dataclass(frozen=True)
class PairMatrix:
    """Φ[r, e] = X[first[r], mask.left[e]] · X[second[r], mask.right[e]]."""

    X: np.ndarray
    first: np.ndarray
    second: np.ndarray
    mask: Mask

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, pairs: slice | np.ndarray) -> "PairMatrix":
        return replace(self, first=self.first[pairs], second=self.second[pairs])

    def blocks(self, width: int, values: int = _BLOCK_VALUES) -> Iterator[slice]:
        step = max(1, values // width)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def dense(self, entries: slice = slice(None)) -> np.ndarray:
        products = self.X[self.first].take(self.mask.left[entries], axis=1)
        products *= self.X[self.second].take(self.mask.right[entries], axis=1)
        return products

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Φw: each pair's similarity."""
        mapped = self.X @ self.mask.to_matrix(weights)
        return np.concatenate(
            [
                np.vecdot(mapped[self.first[block]], self.X[self.second[block]])
                for block in self.blocks(self.mask.n_features, _CACHED_VALUES)
            ]
        )

    def transposed_times(self, amounts: np.ndarray) -> np.ndarray:
        """Φᵀa, for an amount of each pair."""
        from scipy.sparse import coo_array

        links = coo_array((amounts, (self.first, self.second)), shape=(len(self.X),) * 2)
        return self.mask.to_weights(self.X.T @ (links @ self.X))

    def gram(self) -> np.ndarray:
        """ΦᵀΦ."""
        gram = np.zeros((self.mask.size, self.mask.size))
        for block in self.blocks(self.mask.size):
            products = self[block].dense()
            gram += products.T @ products
        return gram

    def kernel(self, other: "PairMatrix") -> np.ndarray:
        """Φ times the other's transpose."""
        kernel = np.zeros((len(self), len(other)))
        if self.mask.is_full:
            firsts, seconds = self.X[other.first].T, self.X[other.second].T
            for block in self.blocks(max(len(other), self.mask.n_features)):
                kernel[block] = self.X[self.first[block]] @ firsts
                kernel[block] *= self.X[self.second[block]] @ seconds
            return kernel
        step = max(1, _LANDMARK_VALUES // 4 // len(self))
        for start in range(0, self.mask.size, step):
            entries = slice(start, start + step)
            kernel += self.dense(entries) @ other.dense(entries).T
        return kernel


def sampled_pairs_solver(matrix: PairMatrix, targets: np.ndarray) -> Solver:
    """Minimises ‖Φw - targets‖² + ridge·‖w‖², over the weights or over the pairs if fewer."""
    direct = min(len(matrix), matrix.mask.size) <= solvers.LARGEST_DIRECT
    if matrix.mask.size <= len(matrix):
        moment = matrix.transposed_times(targets)
        if direct:
            return solvers.solve_directly(matrix.gram(), moment)
        return _iterate_over_weights(matrix, moment)
    if direct:
        amounts = solvers.solve_directly(matrix.kernel(matrix), targets)
    else:
        amounts = _iterate_over_pairs(matrix, targets)
    return lambda ridge: matrix.transposed_times(amounts(ridge))


def _iterate_over_weights(matrix: PairMatrix, moment: np.ndarray) -> Solver:
    if matrix.mask.is_full:
        # Were a pair's two rows independent, ΦᵀΦ would be this Kronecker product.
        X = matrix.X
        uses = (np.bincount(side, minlength=len(X)) for side in (matrix.first, matrix.second))
        left, right = (X.T * use @ X / len(matrix) ** 0.5 for use in uses)
        preconditioner = kronecker_inverse(left, right)
    else:
        diagonal = replace(matrix, X=matrix.X**2).transposed_times(np.ones(len(matrix)))

        def preconditioner(ridge: float, /) -> Operator:
            return solvers.divide_by(diagonal, ridge)

    return lambda ridge: solvers.iterate_twice(
        lambda weights: matrix.transposed_times(matrix.times(weights)),
        moment,
        ridge,
        preconditioner(ridge),
    )


def _iterate_over_pairs(matrix: PairMatrix, targets: np.ndarray) -> Solver:
    count = min(MOST_LANDMARKS, _LANDMARK_VALUES // len(matrix), len(matrix))
    landmarks = matrix[np.linspace(0, len(matrix) - 1, count).astype(int)]
    values, vectors = solvers.spectrum(landmarks.kernel(landmarks), _JITTER)
    factor = matrix.kernel(landmarks) @ (vectors / np.sqrt(values))
    return lambda ridge: solvers.iterate(
        lambda amounts: matrix.times(matrix.transposed_times(amounts)),
        targets,
        ridge,
        _approximate_inverse(matrix, factor, count, ridge),
        tolerance=_PAIR_TOLERANCE,
    )


def _divide(lower: np.ndarray, values: np.ndarray, trans: str = "N") -> np.ndarray:
    from scipy.linalg import solve_triangular

    return solve_triangular(lower, values, trans, lower=True, check_finite=False)


def _approximate_inverse(
    matrix: PairMatrix, factor: np.ndarray, run_length: int, ridge: float
) -> Operator:
    """Inverts ΦΦᵀ + ridge·I as it is within runs of pairs, and as factor·factorᵀ between them.

    ``factor`` is Nyström's, from landmark pairs. A run holds pairs of the same classes, whose
    likeness is what landmarks miss: without runs, 22000 USPS pairs did not converge.
    """
    runs = list(matrix.blocks(1, run_length))
    roots, whitened = [], np.empty_like(factor)
    for run in runs:
        rest = matrix[run].kernel(matrix[run])
        jitter = _JITTER * rest.diagonal().max() or 1.0
        rest += (ridge + jitter) * np.eye(len(rest)) - factor[run] @ factor[run].T
        roots.append(np.linalg.cholesky(rest))
        whitened[run] = _divide(roots[-1], factor[run])
    inner = np.linalg.cholesky(whitened.T @ whitened + np.eye(factor.shape[1]))

    def by_runs(vector: np.ndarray, trans: str) -> np.ndarray:
        parts = zip(roots, runs, strict=True)
        return np.concatenate([_divide(root, vector[run], trans=trans) for root, run in parts])

    def woodbury(residual: np.ndarray) -> np.ndarray:
        vector = by_runs(residual, "N")
        shared = _divide(inner, _divide(inner, vector @ whitened), trans="T")
        return by_runs(vector - whitened @ shared, "T")

    return woodbury

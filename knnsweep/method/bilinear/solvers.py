"""Ways to solve (H + ridge·I) x = b for a positive semi-definite H."""

from collections.abc import Callable, Sequence

import numpy as np

from knnsweep.errors import FitError

Operator = Callable[[np.ndarray], np.ndarray]
Solver = Callable[[float], np.ndarray]
"""From a ridge to its solution. What the ridges share is computed before the first call."""

LARGEST_DIRECT = 7000
"""Equations in a direct solve, whose three square matrices then take 1.2 GB."""
MOST_ITERATIONS = 2000
_FEWEST_JUDGED = 200
_SPEED_UP = 2
"""How much quicker later iterations may yet prove. Of 68 trial fits that ended, none needed any."""
_LARGEST_BALANCED = 1024
_NOISE = 1e-14
_TOLERANCE = 1e-11
_AGREEMENT = 1e-4


def spectrum(gram: np.ndarray, floor: float = _NOISE) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues above ``floor`` times the largest, and their vectors. Overwrites ``gram``."""
    from scipy.linalg import eigh

    # The transpose of a symmetric matrix is itself, in the order that LAPACK needs no copy of.
    values, vectors = eigh(gram.T, overwrite_a=True, driver="evd", check_finite=False)
    first = np.searchsorted(values, floor * max(values[-1], 0), side="right")
    return values[first:], vectors[:, first:]


def balanced_spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A spectrum that keeps the directions of features measured in small units.

    Units enter a pair's Gram matrix to the fourth power, so a ratio of 3000 would sink a feature
    into the noise. The rank is read at equal scales and the spectrum from a square root.
    """
    scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = spectrum(gram / np.outer(scales, scales))
    root = scales[:, None] * vectors * np.sqrt(values)
    vectors, roots, _ = np.linalg.svd(root, full_matrices=False)
    return roots**2, vectors


def solve_directly(gram: np.ndarray, moment: np.ndarray) -> Solver:
    """One factorisation for every ridge. Ridge 0 gives the solution of least norm."""
    values, vectors = (balanced_spectrum if len(gram) <= _LARGEST_BALANCED else spectrum)(gram)
    rotated = moment @ vectors
    return lambda ridge: vectors @ (rotated / (values + ridge))


def iterate(
    product: Operator,
    moment: np.ndarray,
    ridge: float,
    precondition: Operator,
    start: np.ndarray | None = None,
    tolerance: float = _TOLERANCE,
) -> np.ndarray:
    """Preconditioned conjugate gradients, given up as soon as they are plainly too slow."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape, goal = (len(moment), len(moment)), tolerance * np.linalg.norm(moment)
    digits_left: list[float] = []

    # SciPy shows each residual to the preconditioner, and to nothing else.
    def watched(residual: np.ndarray) -> np.ndarray:
        digits_left.append(np.log10(np.linalg.norm(residual) / goal))
        if _has_stalled(digits_left):
            raise _not_converged(ridge)
        return precondition(residual)

    # A breakdown divides by 0, and then shows as a failure to converge.
    with np.errstate(all="ignore"):
        solution, unfinished = cg(
            LinearOperator(shape, lambda x: product(x) + ridge * x, dtype=float),
            moment,
            start,
            rtol=tolerance,
            maxiter=MOST_ITERATIONS,
            M=LinearOperator(shape, watched, dtype=float),
        )
    if unfinished:
        raise _not_converged(ridge)
    return solution


def _has_stalled(digits_left: Sequence[float]) -> bool:
    """Whether the pace since the first quarter of the iterations is far too slow to finish in time.

    ``digits_left`` is how far each iteration's residual lay above the goal, in powers of ten.
    """
    done = len(digits_left)
    if done < _FEWEST_JUDGED:
        return False
    # Residuals jump about, so the best of each stretch stands for it.
    earlier, latest = min(digits_left[done // 8 : done // 4]), min(digits_left[done // 2 :])
    pace = (earlier - latest) / (0.75 * done)
    return not latest <= _SPEED_UP * pace * (MOST_ITERATIONS - done)


def iterate_twice(
    product: Operator, moment: np.ndarray, ridge: float, precondition: Operator
) -> np.ndarray:
    """Iterate from two starts, which must agree.

    A small residual says nothing of directions that no pair constrains, and a preconditioner
    moves along them.
    """
    solution = iterate(product, moment, ridge, precondition)
    size = np.linalg.norm(solution)
    if size == 0:
        return solution
    # Noise of the solution's size, where the preconditioner can reach.
    nudge = precondition(np.random.default_rng(0).standard_normal(len(moment)))
    start = solution + nudge * (size / np.linalg.norm(nudge))
    again = iterate(product, moment, ridge, precondition, start)
    if not np.linalg.norm(again - solution) <= _AGREEMENT * size:
        raise _not_converged(ridge)
    return solution


def divide_by(diagonal: np.ndarray, ridge: float) -> Operator:
    """Jacobi's preconditioner. An entry that no pair touches stays 0."""
    inverse = np.divide(1, diagonal + ridge, out=np.zeros_like(diagonal), where=diagonal > 0)
    return lambda vector: inverse * vector


def _not_converged(ridge: float) -> FitError:
    return FitError(
        f"The bilinear fit with ridge={ridge:g} did not converge, and at most {MOST_ITERATIONS} "
        f"iterations are tried. Use a larger ridge, at most {LARGEST_DIRECT} pairs, or "
        "mask='full' with pairs='all'."
    )

"""Local least squares, from weighted moments that grow one point at a time.

A point is its coordinates followed by its targets, both less the nearest neighbour's.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.votes.lists import real_length
from knnsweep.kernels.votes.weights import count_voters, reweigh

RANK_CUTOFF = 1e-12
# A smaller scatter has too few digits left to tell its directions from rounding.
_UNDERFLOW = 1e-308


class Scatters(NamedTuple):
    """The weighted moments of some fits."""

    masses: np.ndarray
    centres: np.ndarray
    """(fits, width + targets)."""
    products: np.ndarray
    """(fits, width + targets, width): centred sums of products, on and below the diagonal."""
    floors: np.ndarray
    """(fits, width + 1): a proven bound under the eigenvalues, by how many coordinates vary."""


class Scratch(NamedTuple):
    point: np.ndarray
    active: np.ndarray
    """The coordinates that vary."""
    matrix: np.ndarray
    vector: np.ndarray


def make_scatters(fits: int, width: int, n_targets: int) -> Scatters:
    size = width + n_targets
    shapes = [(), (size,), (size, width), (width + 1,)]
    return Scatters(*(np.zeros((fits, *shape)) for shape in shapes))


def make_scratch(width: int, n_targets: int) -> Scratch:
    active = np.zeros(width, dtype=np.uint64)
    return Scratch(np.zeros(width + n_targets), active, np.zeros((width, width)), np.zeros(width))


@routine
def _absorb(scatters: Scatters, fit: int, point: np.ndarray, weight: float) -> None:
    centre, products = scatters.centres[fit], scatters.products[fit]
    mass = scatters.masses[fit] + weight
    old, new = scatters.masses[fit] / mass, weight / mass
    scatters.masses[fit] = mass
    for i in range(len(point)):
        pull = weight * old * (point[i] - centre[i])
        for j in range(min(i + 1, products.shape[1])):
            products[i, j] += pull * (point[j] - centre[j])
    # A blend, not a step: a step from a far, light point would leave its rounding behind.
    for i in range(len(point)):
        centre[i] = old * centre[i] + new * point[i]


@routine
def _factor(products: np.ndarray, active: np.ndarray, shift: float, lower: np.ndarray) -> bool:
    """Cholesky of the active scatter plus ``shift``, with the diagonal inverted, if it has one."""
    for j in range(len(active)):
        pivot = products[active[j], active[j]] + shift
        for m in range(j):
            pivot -= lower[j, m] * lower[j, m]
        if not pivot > 0:
            return False
        lower[j, j] = 1 / np.sqrt(pivot)
        for step in range(len(active) - j - 1):
            i = np.uint64(j + 1 + step)
            entry = products[active[i], active[j]]
            for m in range(j):
                entry -= lower[i, m] * lower[j, m]
            lower[i, j] = entry * lower[j, j]
    return True


@inline
def _keeps_all(
    products: np.ndarray, active: np.ndarray, trace: float, floors: np.ndarray, lower: np.ndarray
) -> bool:
    """Whether every eigenvalue is safely above the cut-off, so that a plain solve is right.

    The trace bounds the largest. A factorisation with a floor taken off the diagonal proves that
    floor, and more points only raise the eigenvalues, so a generous one serves many ks.
    """
    needed = 2 * RANK_CUTOFF * trace
    for floor in (100 * needed, needed):
        if floors[len(active)] < needed and _factor(products, active, -floor, lower):
            floors[len(active)] = floor
    return floors[len(active)] >= needed


@inline
def _substitute(lower: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector)):
        entry = vector[i]
        for j in range(i):
            entry -= lower[i, j] * vector[j]
        vector[i] = entry * lower[i, i]
    for step in range(len(vector)):
        last = len(vector) - 1 - step
        entry = vector[last] = vector[last] * lower[last, last]
        for j in range(last):
            vector[j] -= lower[last, j] * entry


@kernel(_nrt=True)  # It allocates, and would otherwise inherit its caller's ban on that.
def _solve_by_directions(
    products: np.ndarray, active: np.ndarray, ridge: float, vector: np.ndarray
) -> None:
    """The minimum-norm solution, without the directions in which the points barely spread."""
    size = len(active)
    matrix, along = np.empty((size, size)), np.zeros(size)
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] = matrix[j, i] = products[active[i], active[j]]
    spreads, directions = np.linalg.eigh(matrix)
    for j in range(size):
        if spreads[j] > RANK_CUTOFF * spreads[size - 1]:
            for i in range(size):
                along[j] += directions[i, j] * vector[i]
            along[j] /= spreads[j] + ridge
    for i in range(size):
        vector[i] = 0.0
        for j in range(size):
            vector[i] += directions[i, j] * along[j]


@routine
def _predict(
    scatters: Scatters, fit: int, query: np.ndarray, ridge: float, scratch: Scratch, out: np.ndarray
) -> None:
    centre, products, width = scatters.centres[fit], scatters.products[fit], len(query)
    size, trace = 0, 0.0
    for i in range(width):
        trace += products[i, i]
    # Tiny weights make a tiny scatter. Solving for a scaled query keeps its inverse in range.
    scale = np.sqrt(trace)
    for i in range(width if trace > _UNDERFLOW else 0):
        if products[i, i] > 0:
            scratch.active[size], scratch.vector[size] = i, (query[i] - centre[i]) * scale
            size += 1
    active, vector, lower = scratch.active[:size], scratch.vector[:size], scratch.matrix
    if _keeps_all(products, active, trace, scatters.floors[fit], lower):
        _factor(products, active, ridge, lower)
        _substitute(lower, vector)
    elif trace < np.inf:
        _solve_by_directions(products, active, ridge, vector)
    for target in range(len(out)):
        value = centre[width + target] if trace < np.inf else np.nan
        for i in range(size):
            value += vector[i] * (products[width + target, active[i]] / scale)
        out[target] = value


@inline
def _clear(scatters: Scatters) -> None:
    scatters.masses[0] = 0.0
    for size in range(scatters.floors.shape[1]):
        scatters.floors[0, size] = 0.0
    for i in range(scatters.products.shape[1]):
        scatters.centres[0, i] = 0.0
        for j in range(scatters.products.shape[2]):
            scatters.products[0, i, j] = 0.0


@kernel
def planes_of_lists(
    rule: Any,
    lists: Any,
    ks: np.ndarray,
    problems: tuple[np.ndarray, np.ndarray, np.ndarray],
    scatters: Scatters,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """Fill (lists, ks, targets). Weights that do not depend on k cost one update for each k.

    ``problems`` holds the points (lists, depth, width + targets), the queries (lists, width) and
    each list's ridge.
    """
    points, queries, ridges = problems
    weights = np.empty(lists.rows.shape[1])
    for i in range(len(lists.rows)):
        near, voters = lists.distances[i, : real_length(lists.rows[i])], 0
        for column in range(len(ks) if len(near) else 0):
            before, voters = voters, count_voters(rule, near, ks[column], voters)
            start = reweigh(rule, near, before, voters, weights)
            if start == 0:
                _clear(scatters)
            for place in range(start, voters):
                if weights[place] > 0:
                    _absorb(scatters, 0, points[i, place], weights[place])
            _predict(scatters, 0, queries[i], ridges[i], scratch, out[i, column])


@kernel(_nrt=False)
def absorb_block(
    weights: np.ndarray,
    points: np.ndarray,
    origins: np.ndarray,
    scales: np.ndarray,
    scatters: Scatters,
    scratch: Scratch,
) -> None:
    """Add points, less each query's origin and times its scales, with (queries, points) weights."""
    for query in range(len(weights)):
        for row in range(len(points)):
            if weights[query, row] > 0:
                for i in range(points.shape[1]):
                    scratch.point[i] = (points[row, i] - origins[query, i]) * scales[query, i]
                _absorb(scatters, query, scratch.point, weights[query, row])


@kernel
def planes_of_scatters(
    scatters: Scatters, queries: np.ndarray, ridges: np.ndarray, scratch: Scratch, out: np.ndarray
) -> None:
    """Fill (queries, targets) from each query's finished moments."""
    for query in range(len(queries)):
        _predict(scatters, query, queries[query], ridges[query], scratch, out[query])

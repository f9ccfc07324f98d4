"""The exact Minkowski distance.

``defined_distance`` is the definition: float64 terms added in feature order, then rounded to 32
bits. ``distance`` adds in whatever order is fastest, which moves the result by a few ulps at most,
and returns to the definition in the rare case where that could change the rounding.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import (
    DOUBLES,
    fma,
    larger,
    largest,
    load_doubles,
    prefetch,
    splat,
    total,
)
from knnsweep.kernels.rounding import SMALLEST_NORMAL, rounded, rounds_safely

# Terms that underflowed are negligible in a sum above this.
SAFE_SUM = 1e-280
_LARGEST_MULTIPLIED_POWER = 64
_FETCHED_BYTES = 1024


class Norm(NamedTuple):
    """A distance over the first ``width`` features."""

    p: float
    width: int
    half_square: bool
    """With p = 2, give half the squared distance: on unit rows, that is the cosine distance."""


@inline
def is_multiplied(p: float) -> bool:
    return p <= _LARGEST_MULTIPLIED_POWER and p == int(p)


@inline
def whole_power(base: Any, exponent: int) -> Any:
    """A number or lanes to a whole power of at least 1, by squaring."""
    while exponent & 1 == 0:
        base = base * base
        exponent >>= 1
    power = base
    while exponent > 1:
        base = base * base
        exponent >>= 1
        if exponent & 1:
            power = power * base
    return power


@inline
def add_term(partial: float, difference: float, p: float) -> float:
    if p == 2.0:
        return partial + difference * difference
    if p == 1.0:
        return partial + abs(difference)
    if p == np.inf:
        return max(partial, abs(difference))
    return partial + abs(difference) ** p


@inline
def root(power_sum: float, norm: Norm) -> float:
    if norm.p == 2.0:
        return 0.5 * power_sum if norm.half_square else np.sqrt(power_sum)
    if norm.p == 1.0 or norm.p == np.inf:
        return power_sum
    return power_sum ** (1.0 / norm.p)


@inline
def power_sum_above(distance: float, norm: Norm) -> float:
    """A sum of powers beyond which a pair is surely farther than ``distance``."""
    # The margin covers the rounding to 32 bits.
    distance = max(distance, SMALLEST_NORMAL) * (1.0 + 1e-9)
    power_sum = 2.0 * distance if norm.half_square else add_term(0.0, distance, norm.p)
    return max(power_sum * (1.0 + 1e-9), SAFE_SUM)


@routine
def defined_distance(query: np.ndarray, row: np.ndarray, norm: Norm) -> float:
    power_sum, widest = 0.0, 0.0
    for j in range(norm.width):
        power_sum = add_term(power_sum, query[j] - row[j], norm.p)
        widest = max(widest, abs(query[j] - row[j]))
    if SAFE_SUM < power_sum < np.inf or widest == 0.0 or norm.half_square:
        return rounded(root(power_sum, norm))
    power_sum = 0.0
    for j in range(norm.width):
        power_sum = add_term(power_sum, (query[j] - row[j]) / widest, norm.p)
    return rounded(widest * root(power_sum, norm))


@inline
def _difference(query: np.ndarray, row: np.ndarray, j: int) -> Any:
    return load_doubles(query, j) - load_doubles(row, j)


@inline
def quick_power_sum(query: np.ndarray, row: np.ndarray, p: float, width: int) -> float:
    """The sum of powers over ``width`` features, in any order."""
    sums = others = splat(0.0)
    j, power_sum = 0, 0.0
    if width >= DOUBLES and p == np.inf:
        while j + DOUBLES <= width:
            sums = larger(abs(_difference(query, row, j)), sums)
            j += DOUBLES
        power_sum = largest(sums)
    elif width >= DOUBLES and is_multiplied(p):
        while p == 2.0 and j + 2 * DOUBLES <= width:
            first, second = _difference(query, row, j), _difference(query, row, j + DOUBLES)
            # The processor's own prefetching stops at the end of each page.
            prefetch(row, j + _FETCHED_BYTES // row.itemsize)
            sums, others = fma(first, first, sums), fma(second, second, others)
            j += 2 * DOUBLES
        while j + DOUBLES <= width:
            sums = sums + whole_power(abs(_difference(query, row, j)), int(p))
            j += DOUBLES
        power_sum = total(sums + others)
    for rest in range(j, width):
        power_sum = add_term(power_sum, query[rest] - row[rest], p)
    return power_sum


@inline
def reordering_ulps(norm: Norm) -> int:
    """How far a distance can move when its terms are added or raised in another order.

    A sum of n positive terms moves by under 2n relative ulps, a power by p, and the root divides
    both by p.
    """
    return int(min(4.0 * (norm.width + 8) / min(norm.p, 1.0), 2.0**30))


@inline
def can_round(power_sum: float, unrounded: float, ulps: int) -> bool:
    """Whether a distance from a reordered sum rounds just as the definition's does."""
    return (power_sum > 2 * SAFE_SUM) & (power_sum < 1e300) & rounds_safely(unrounded, ulps)


@inline
def distance(query: np.ndarray, row: np.ndarray, norm: Norm) -> float:
    """The same value as ``defined_distance``."""
    power_sum = quick_power_sum(query, row, norm.p, norm.width)
    unrounded = root(power_sum, norm)
    if can_round(power_sum, unrounded, reordering_ulps(norm)):
        return rounded(unrounded)
    if power_sum == 0.0 and quick_power_sum(query, row, np.inf, norm.width) == 0.0:
        return 0.0
    return defined_distance(query, row, norm)


@inline
def rows_ahead(X: np.ndarray, width: int) -> int:
    """How many candidates to fetch before their turn."""
    return min(2 * _FETCHED_BYTES // min(width * X.itemsize, _FETCHED_BYTES), 16)


@inline
def start_fetching(X: np.ndarray, row: int, width: int) -> None:
    """Candidates lie scattered, so most of a distance's time would be spent waiting for its row."""
    for j in range(0, min(width, _FETCHED_BYTES // X.itemsize), 64 // X.itemsize):
        prefetch(X, np.int64(row) * X.shape[1] + j)


@kernel
def distance_matrix(queries: np.ndarray, X: np.ndarray, norm: Norm, out: np.ndarray) -> None:
    """Fill ``out`` (queries, rows). Queries are float64; X is float32 or float64."""
    rows_in_cache = 1 + 16384 // norm.width
    for first in range(0, len(X), rows_in_cache):
        for i in range(len(queries)):
            for r in range(first, min(first + rows_in_cache, len(X))):
                out[i, r] = distance(queries[i], X[r], norm)


@kernel
def unit_rows(X: np.ndarray, centred: bool, spare: int, out: np.ndarray) -> None:
    """Write each row at length 1 into the first columns of ``out``, which starts as zeros.

    A row with no direction gets a 1 in column ``spare`` instead. Queries and training rows use
    different spare columns, which puts such a row at cosine distance 1 from everything.
    """
    width = X.shape[1]
    for r in range(len(X)):
        row, unit = X[r], out[r]
        # Shifting by an element keeps a constant row at exactly 0, where its mean might not.
        origin = np.float64(row[0]) if centred else 0.0
        widest = 0.0
        for j in range(width):
            unit[j] = row[j] - origin
            widest = max(widest, abs(unit[j]))
        if widest == 0.0:
            unit[spare] = 1.0
            continue
        # Dividing first avoids overflow, and gives multiples of one row the same direction.
        for j in range(width):
            unit[j] /= widest
        if centred:
            mean = 0.0
            for j in range(width):
                mean += unit[j]
            for j in range(width):
                unit[j] -= mean / width
        squares, whole = splat(0.0), width - width % DOUBLES
        for j in range(0, whole, DOUBLES):
            squares = fma(load_doubles(unit, j), load_doubles(unit, j), squares)
        square = total(squares)
        for j in range(whole, width):
            square += unit[j] * unit[j]
        shrink = 1.0 / np.sqrt(square)
        for j in range(width):
            unit[j] *= shrink

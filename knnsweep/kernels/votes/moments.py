"""Weighted sums that follow a growing bandwidth without revisiting their terms.

An adaptive bandwidth changes every weight at each k. Each sum is kept as a row of moments, which
a wider bandwidth maps to new moments, so a list costs O(k) steps and not O(k**2).

Polynomial weights keep the sums of c**r for r <= 3, where c = 1 - u**power. Widening maps c to
a + b * c with a, b >= 0, so nothing cancels, as it would among sums of powers of the distance.

Exponential weights keep the terms of the series of exp(-x). No voter lies beyond an adaptive
bandwidth, so x <= 1, and the first term left out is below 1 / 18! < 2e-16. Widening scales x.
"""

from typing import Any

import numpy as np

from knnsweep.kernels.jit import routine
from knnsweep.kernels.votes.weights import POLYNOMIAL, closeness, decay, raised

TERMS = 18
_SERIES = np.cumprod([1.0, *(-1 / np.arange(1, TERMS))])


@routine
def add_moments(
    rule: Any, moments: np.ndarray, value: float, distance: float, nearest: float, bandwidth: float
) -> None:
    """Add ``value``, to be weighted by its distance, to one row of moments."""
    if rule.family == POLYNOMIAL:
        base = closeness(distance, bandwidth, rule.power)
        for order in range(4):
            moments[order] += value
            value *= base
    else:
        base = decay(distance, nearest, bandwidth, rule.power)
        for order in range(TERMS):
            moments[order] += value
            value *= base


@routine
def widen(rule: Any, moments: np.ndarray, old: float, new: float) -> None:
    """Move rows of moments to a bandwidth that is at least as wide."""
    if new <= old:
        return
    b = raised(old / new, rule.power)
    if rule.family == POLYNOMIAL:
        a = closeness(old, new, rule.power)
        for row in range(len(moments)):
            m0, m1 = moments[row, 0], b * moments[row, 1]
            m2, m3 = b * b * moments[row, 2], b * b * b * moments[row, 3]
            moments[row, 1] = m1 + a * m0
            moments[row, 2] = m2 + a * (2 * m1 + a * m0)
            moments[row, 3] = m3 + a * (3 * m2 + a * (3 * m1 + a * m0))
    else:
        for row in range(len(moments)):
            factor = b
            for order in range(1, TERMS):
                moments[row, order] *= factor
                factor *= b


@routine(fastmath={"reassoc"})
def weighted_sum(rule: Any, moments: np.ndarray, nearest: float, bandwidth: float) -> float:
    """The sum that one row of moments stands for."""
    if rule.family == POLYNOMIAL:
        return moments[0 if nearest >= bandwidth else rule.outer]
    total = 0.0
    for order in range(TERMS):
        total += moments[order] * _SERIES[order]
    return total

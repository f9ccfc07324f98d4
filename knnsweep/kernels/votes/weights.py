"""Who votes, and with what weight. No weight rises with distance, and none exceeds 1."""

import math
from typing import Any

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine

FAMILIES = ("uniform", "inverse", "exponential", "polynomial")
UNIFORM, INVERSE, EXPONENTIAL, POLYNOMIAL = range(4)

RULE = np.dtype(
    [
        ("family", np.int64),
        ("power", np.int64),
        ("outer", np.int64),
        ("bandwidth", np.float64),
        ("adaptive", np.bool_),
        ("include_ties", np.bool_),
        ("balanced", np.bool_),
    ],
    align=True,
)
"""The settings that decide the weights."""

TIE = 1e-9
"""Sums of weights within this share of one another are equal."""


@inline
def count_voters(rule: Any, distances: np.ndarray, k: int, so_far: int) -> int:
    """How many of a list's real rows vote at k, given that ``so_far`` did at a smaller k."""
    voters = max(min(k, len(distances)), so_far)
    if rule.include_ties:
        while voters < len(distances) and distances[voters] == distances[voters - 1]:
            voters += 1
    return voters


@inline
def bandwidth_for(rule: Any, distances: np.ndarray, voters: int) -> float:
    return distances[min(voters, len(distances) - 1)] if rule.adaptive else rule.bandwidth


@inline
def raised(base: float, power: int) -> float:
    """For the small powers of a weighting, which are at least 1."""
    product = base
    for _ in range(1, power):
        product *= base
    return product


@inline
def closeness(distance: float, bandwidth: float, power: int) -> float:
    """1 - u**power, or 0 beyond u = 1. Factored, so that nothing cancels near 1."""
    if distance >= bandwidth:
        return 0.0
    u = distance / bandwidth
    series = term = 1.0
    for _ in range(1, power):
        term *= u
        series += term
    return (bandwidth - distance) / bandwidth * series


@inline
def decay(distance: float, nearest: float, bandwidth: float, power: int) -> float:
    """How far u**power / power exceeds the nearest neighbour's."""
    if distance <= nearest:
        return 0.0
    gap = (distance - nearest) / bandwidth
    return gap if power == 1 else gap * ((distance + nearest) / bandwidth) / 2


@inline
def weight(rule: Any, distance: float, nearest: float, bandwidth: float) -> float:
    if rule.family == UNIFORM:
        return 1.0
    if rule.family == INVERSE:
        ratio = 1.0 if distance <= nearest else nearest / distance
        return raised(ratio, rule.power)
    if rule.family == EXPONENTIAL:
        return math.exp(-decay(distance, nearest, bandwidth, rule.power))
    if nearest >= bandwidth:
        return 1.0  # Every weight would be 0.
    return raised(closeness(distance, bandwidth, rule.power), rule.outer)


@routine
def reweigh(rule: Any, distances: np.ndarray, before: int, voters: int, out: np.ndarray) -> int:
    """Bring ``out`` from the weights of ``before`` voters to those of ``voters``.

    Returns the first position whose weight changed.
    """
    start = 0 if rule.adaptive and voters > before else before
    bandwidth = bandwidth_for(rule, distances, voters)
    for place in range(start, voters):
        out[place] = weight(rule, distances[place], distances[0], bandwidth)
    return start


@kernel(_nrt=False)
def weigh_block(
    rule: Any,
    distances: np.ndarray,
    nearest: np.ndarray,
    radii: np.ndarray,
    beyond: np.ndarray,
    out: np.ndarray,
) -> None:
    """Weigh (queries, rows) distances. Rows past a query's finite radius get 0.

    ``beyond`` is each query's adaptive bandwidth.
    """
    for query in range(len(distances)):
        bandwidth = beyond[query] if rule.adaptive else rule.bandwidth
        for row in range(distances.shape[1]):
            distance = distances[query, row]
            inside = distance <= radii[query]
            out[query, row] = weight(rule, distance, nearest[query], bandwidth) if inside else 0.0

"""Weighted means and medians of the neighbours' targets, and the errors of predictions.

A kernel on lists fills ``out`` (lists, ks, targets) for ascending ``ks``, and skips empty lists.
"""

from typing import Any

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.votes.lists import real_length
from knnsweep.kernels.votes.moments import TERMS, add_moments, weighted_sum, widen
from knnsweep.kernels.votes.weights import TIE, bandwidth_for, count_voters, reweigh, weight


@inline
def _fixed_means(
    rule: Any, near: np.ndarray, rows: np.ndarray, ks: np.ndarray, y: np.ndarray, out: np.ndarray
) -> None:
    voters, mass, total, origin = 0, 0.0, 0.0, y[rows[0]]
    for column in range(len(ks)):
        before, voters = voters, count_voters(rule, near, ks[column], voters)
        for place in range(before, voters):
            vote = weight(rule, near[place], near[0], rule.bandwidth)
            mass, total = mass + vote, total + vote * (y[rows[place]] - origin)
        out[column] = origin + total / mass


@routine
def _adaptive_means(
    rule: Any,
    near: np.ndarray,
    rows: np.ndarray,
    ks: np.ndarray,
    y: np.ndarray,
    out: np.ndarray,
    moments: np.ndarray,
) -> None:
    voters, mass, total, origin = 0, moments[0], moments[1], y[rows[0]]
    for order in range(TERMS):
        mass[order] = total[order] = 0.0
    for column in range(len(ks)):
        before, voters = voters, count_voters(rule, near, ks[column], voters)
        width = bandwidth_for(rule, near, voters)
        widen(rule, moments, bandwidth_for(rule, near, before), width)
        for place in range(before, voters):
            add_moments(rule, mass, 1.0, near[place], near[0], width)
            add_moments(rule, total, y[rows[place]] - origin, near[place], near[0], width)
        shift = weighted_sum(rule, total, near[0], width) / weighted_sum(rule, mass, near[0], width)
        out[column] = origin + shift


@kernel
def means_of_lists(
    rule: Any, lists: Any, ks: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> None:
    """Targets are measured from the nearest neighbour's, so a large offset costs no digits."""
    moments = np.empty((2, TERMS))
    for i in range(len(lists.rows)):
        rows = lists.rows[i]
        near = lists.distances[i, : real_length(rows)]
        for target in range(targets.shape[1] if len(near) else 0):
            y, means = targets[:, target], out[i, :, target]
            if rule.adaptive:
                _adaptive_means(rule, near, rows, ks, y, means, moments)
            else:
                _fixed_means(rule, near, rows, ks, y, means)


@kernel(_nrt=False)
def add_to_means(
    weights: np.ndarray,
    targets: np.ndarray,
    origins: np.ndarray,
    totals: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Add a block's targets, less each query's origin, with (queries, rows) weights."""
    for query in range(len(weights)):
        for target in range(targets.shape[1]):
            mass = total = 0.0
            for row in range(len(targets)):
                mass += weights[query, row]
                total += weights[query, row] * (targets[row, target] - origins[query, target])
            totals[query, target] += total
            masses[query, target] += mass


@routine
def _median(values: np.ndarray, order: np.ndarray, weights: np.ndarray) -> float:
    """``values`` ascend, and ``order`` gives each one's place in ``weights``, or one past them."""
    mass = 0.0
    for place in range(len(weights)):
        mass += weights[place]
    passed, low = 0.0, -1
    for rank in range(len(values)):
        passed += weights[order[rank]] if order[rank] < len(weights) else 0.0
        if low < 0 and passed >= (0.5 - TIE) * mass:
            low = rank
        if passed > (0.5 + TIE) * mass:
            return values[low] / 2 + values[rank] / 2
    return np.nan


@kernel
def medians_of_lists(
    rule: Any, lists: Any, ks: np.ndarray, values: np.ndarray, order: np.ndarray, out: np.ndarray
) -> None:
    """``values`` is each list's sorted targets (lists, targets, depth); ``order`` sorted them."""
    weights = np.empty(lists.rows.shape[1])
    for i in range(len(lists.rows)):
        near, voters = lists.distances[i, : real_length(lists.rows[i])], 0
        for column in range(len(ks) if len(near) else 0):
            before, voters = voters, count_voters(rule, near, ks[column], voters)
            reweigh(rule, near, before, voters, weights)
            for target in range(values.shape[1]):
                median = _median(values[i, target], order[i, target], weights[:voters])
                out[i, column, target] = median


@kernel(_nrt=False)
def medians_of_block(
    weights: np.ndarray, values: np.ndarray, order: np.ndarray, out: np.ndarray
) -> None:
    """Fill (queries, targets) from (queries, rows) weights and sorted (targets, rows) values."""
    for query in range(len(weights)):
        for target in range(len(values)):
            out[query, target] = _median(values[target], order[target], weights[query])


@kernel(_nrt=False)
def record_errors(
    values: np.ndarray,
    places: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    truth: np.ndarray,
    origin: np.ndarray,
    sums: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Record one ballot's (lists, columns, targets) values. A lone column stands for them all.

    ``places`` gives each list's slot, query, first column and stop. ``sums`` is
    (searches, ks, targets, 5) for the absolute error and ``ERROR_MOMENTS``, and ``predictions``
    (searches, ks, queries, targets), with no queries if unwanted.
    """
    slots, queries, starts, stops = places
    for i in range(len(values)):
        slot, query = slots[i], queries[i]
        for target in range(values.shape[2]):
            level = truth[query, target] - origin[target]
            for column in range(starts[i], stops[i]):
                value = values[i, min(column - starts[i], values.shape[1] - 1), target]
                error = value - truth[query, target]
                square = error * error
                sums[slot, column, target, 0] += abs(error)
                sums[slot, column, target, 1] += square
                sums[slot, column, target, 2] += square * square
                sums[slot, column, target, 3] += square * level
                sums[slot, column, target, 4] += square * level * level
                if predictions.shape[2]:
                    predictions[slot, column, query, target] = value

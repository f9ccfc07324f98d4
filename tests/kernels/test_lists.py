import numpy as np
import pytest

from knnsweep.kernels.lists import Lists, admit_matrix, empty_lists, make_candidates, merge_lists
from knnsweep.kernels.rounding import round_all

SPREADS = {
    "even": lambda random, n: random.random(n),
    "signed": lambda random, n: random.normal(size=n),
    "crowded": lambda random, n: np.append(1 + 1e-8 * random.random(n - 2), [0, 1e200]),
    "tied": lambda random, n: random.integers(3, size=n) * 1.0,
}


def listed(values, rows, depth):
    lists = empty_lists(1, 1, depth)
    work = make_candidates(2 * depth + 8)
    admit_matrix(values[None, rows], rows, lists.distances[0], lists.rows[0], work)
    return lists


@pytest.mark.parametrize("depth", [1, 30, 124, 125, 2000])
@pytest.mark.parametrize("spread", SPREADS)
def test_lists_hold_the_nearest_in_row_order_however_they_are_merged(spread, depth):
    values = SPREADS[spread](np.random.default_rng(depth), 5000)
    round_all(values)
    rows, expected = np.arange(5000, dtype=np.int32), np.argsort(values, kind="stable")[:depth]
    merged: Lists = listed(values, rows[1::2].copy(), depth)
    merge_lists(merged, listed(values, rows[::2].copy(), depth))
    for lists in listed(values, rows, depth), merged:
        np.testing.assert_array_equal(lists.rows[0, 0], expected)
        np.testing.assert_array_equal(lists.distances[0, 0], values[expected])

import numpy as np
import pytest

import knnsweep as ks
from knnsweep.kernels.copies import mark_needed
from knnsweep.method.search import thinning
from knnsweep.method.search.plain import Block


def block_of(X, tags):
    return Block(np.arange(len(X), dtype=np.int32), X, np.asarray(tags, np.int32))


@pytest.mark.parametrize("depth", [1, 2, 7])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
@pytest.mark.parametrize("n_tags", [1, 2, 5, 600])
def test_every_query_keeps_its_first_copies_and_few_others_stay(n_tags, order, depth):
    random = np.random.default_rng(0)
    values, tags = random.integers(4, size=600), order(random.integers(n_tags, size=600))
    kept = thinning.thinned(block_of(values[:, None] * [1.0, 2.0], tags), depth).rows
    for barred in -2, *set(tags):
        for value in range(4):
            first = np.flatnonzero((values == value) & (tags != barred))[:depth]
            assert set(first) <= set(kept)
    assert len(kept) <= 4 * (depth if n_tags == 1 else 2 * depth)


def test_rows_that_only_share_a_hash_are_all_needed():
    X, needed = np.arange(40.0).reshape(20, 2), np.zeros(20, bool)
    mark_needed(X, np.zeros(20, np.uint64), np.zeros(20, np.int32), 1, needed)
    assert needed.all()


def test_copies_that_lie_side_by_side_are_counted():
    X = np.random.default_rng(1).normal(size=(30_000, 3))
    assert thinning.usual_copies(X) == 0
    assert thinning.usual_copies(X[:300].repeat(100, axis=0)) == pytest.approx(99, rel=0.4)


@pytest.mark.parametrize(
    "settings",
    [
        {"cv": 3, "p": [1, 2], "weights": "inverse"},
        {"cv": 3, "shuffle": False, "search": "kdtree"},
        {"cv": "loo", "metric": "cosine"},
        {"cv": 3, "train_size": [0.1, 1.0], "pca": [1, 3], "include_ties": True},
    ],
)
def test_a_sweep_of_few_distinct_rows_equals_the_plain_one(count_calls, settings):
    random, thinnings = np.random.default_rng(2), count_calls(thinning, "thinned")
    X, y = (random.random((2400, 3)) < 0.2) * 1.0, random.integers(3, size=2400)
    settings = settings | {"k": [1, 4], "keep": "predictions"}
    found, plain = (ks.sweep(X, y, **settings | own) for own in ({}, {"search": "brute"}))
    assert thinnings
    for name in "accuracy", "distance_ties", "predictions":
        np.testing.assert_array_equal(found[name], plain[name])

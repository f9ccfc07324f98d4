"""A fitted model keeps its prepared rows from one call to the next."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knnsweep as ks
from knnsweep.method.search.finder import Finder
from knnsweep.method.search.scanning import Scan
from knnsweep.method.search.sketches import Quads


def fitted(n_rows, width, **settings):
    X = np.random.default_rng(0).normal(size=(n_rows, width))
    return ks.KNNClassifier(5, **settings).fit(X, X[:, 0] > 0)


def test_outlying_queries_do_not_slow_a_model_for_good(count_calls, one_thread):
    model, Q = fitted(6000, 64), np.random.default_rng(1).normal(size=(1000, 64))
    runs = count_calls(Scan, "run")
    model.predict(1000 * Q[:500])
    assert not isinstance(runs[-1][2], Quads)
    runs.clear()
    model.predict(Q)
    assert {type(sketch) for _, _, sketch, *_ in runs} == {Quads}


def test_calls_of_changing_sizes_prepare_the_rows_once_for_each_way(count_calls, one_thread):
    model, Q = fitted(100_000, 6), np.random.default_rng(1).normal(size=(3000, 6))
    built = count_calls(Finder, "__init__")
    for count in (1, 600, 3000) * 2:
        model.predict(Q[:count])
    assert len(built) == 3


@pytest.mark.parametrize("p", [1, 2])
def test_threads_that_share_a_model_find_the_plain_neighbours(p):
    random = np.random.default_rng(1)
    Q = random.normal(size=(8, 150, 64)) * random.choice([1, 1, 1, 1000], (8, 150, 1))
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(fitted(4000, 64, p=p).kneighbors, Q))
    expected = fitted(4000, 64, p=p, search="brute").kneighbors(np.vstack(Q))
    for parts, whole in zip(zip(*found, strict=True), expected, strict=True):
        np.testing.assert_array_equal(np.vstack(parts), whole)


def test_a_tree_is_tried_again_after_queries_that_did_not_suit_it(count_calls, one_thread):
    random = np.random.default_rng(2)
    X = np.sin(random.random((100_000, 2)) @ random.normal(size=(2, 12)))
    model, runs = ks.KNNClassifier(5).fit(X, X[:, 0] > 0), count_calls(Scan, "run")
    model.predict(3 * random.normal(size=(3000, 12)))
    assert runs
    runs.clear()
    model.predict(X[:3000] + 1e-4)
    assert not runs

import numpy as np
import pytest
from sklearn.feature_selection import f_classif, r_regression
from sklearn.metrics import mutual_info_score

from knnsweep.method.steps import sampling
from knnsweep.method.steps.selection import selection_step
from tests.method.steps.fit_rows import fit_rows

METHODS = ["f_score", "mutual_info", "relief"]


def select(method, X, y, tile=64):
    return selection_step(method, seed=0).fit(fit_rows(X, y, tile))


def noise(n=400, d=8):
    return np.random.default_rng(0).normal(size=(n, d))


def test_f_score_is_the_analysis_of_variance_even_when_tiles_lack_classes():
    y = np.repeat([2, 0, 5, 1], 100)
    X = noise() + y[:, None] * np.linspace(0, 0.3, 8)
    share = select("f_score", X + 1e6, y).relevance
    np.testing.assert_allclose(share / (1 - share) * (400 - 4) / 3, f_classif(X, y)[0], rtol=1e-6)


def test_f_score_for_regression_is_the_mean_squared_correlation():
    X = noise()
    Y = np.column_stack([X[:, 3] + X[:, 1] / 2, 100 * X[:, 6]])
    expected = np.mean([r_regression(X, y) ** 2 for y in Y.T], axis=0)
    np.testing.assert_allclose(select("f_score", X, Y).relevance, expected)


def test_mutual_information_of_rare_and_common_flags_is_that_of_their_table():
    y = np.random.default_rng(1).integers(3, size=2000)
    X = (noise(2000, 3) + y[:, None] > [-0.5, 1, 3]).astype(float)
    bias = (2 - 1) * (3 - 1) / (2 * 2000)
    expected = [mutual_info_score(y, column.astype(int)) - bias for column in X.T]
    np.testing.assert_allclose(select("mutual_info", X, y).relevance, expected, atol=1 / 3999)


def test_relief_is_the_textbook_sum():
    y = np.repeat([0, 1, 2], [30, 15, 5])
    X = noise(50, 4) + y[:, None] * [0, 1, 0.2, 0]
    unit, expected = X / np.ptp(X, axis=0), np.zeros(4)
    for row, label in enumerate(y):
        order = np.argsort(np.linalg.norm(unit - unit[row], axis=1))[1:]
        for other in range(3):
            gap = abs(unit[order[y[order] == other][:10]] - unit[row]).mean(axis=0)
            expected += -gap if other == label else gap * np.mean(y == other) / np.mean(y != label)
    np.testing.assert_allclose(select("relief", X, y).relevance, expected / 50)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("sample_rows", [200, 20_000])
def test_useful_features_come_first_and_constants_last(monkeypatch, method, kind, sample_rows):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", sample_rows)
    X = noise()
    signal = 2 * X[:, 5] + X[:, 2]
    X[:, 0], X[:, 5], X[:, 7] = 0.1, 1e-6 * X[:, 5], 1e6 * X[:, 7]
    order = select(method, X, (signal > 0).astype(int) if kind is int else signal).order
    assert [*order[:2], order[-1]] == [5, 2, 0]


@pytest.mark.parametrize("kind", [int, float])
def test_each_method_sees_what_the_simpler_one_cannot(kind):
    X = noise(1000)
    bowl, saddle = (abs(X[:, 4]) > 0.7).astype(kind), (X[:, 3] * X[:, 6] > 0).astype(kind)
    assert select("f_score", X, bowl).relevance.max() < 0.02
    assert select("mutual_info", X, bowl).order[0] == 4
    assert select("mutual_info", X, saddle).relevance.max() < 0.02
    assert set(select("relief", X, saddle).order[:2]) == {3, 6}


@pytest.mark.parametrize("method", METHODS)
def test_equal_features_keep_their_order_whatever_the_tiles(method):
    X = noise(200, 2)
    y = (X[:, 1] > 0).astype(int)
    X = np.column_stack([X, 3 * X[:, 1] + 0.1, X[:, 1] / 7])
    for tile in (9, 200):
        selection = select(method, X, y, tile)
        assert selection.order.tolist() == [1, 2, 3, 0]
    np.testing.assert_array_equal(selection.apply(X, 2), X[:, [1, 2]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [[0], [0.5], [0, 0, 0], [0, 1, 2], [0.5, 0.5, 0.5]])
def test_degenerate_targets_still_rank_every_feature(method, y):
    selection = select(method, noise(len(y), 3), y)
    assert not np.isnan(selection.relevance).any()

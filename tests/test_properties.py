"""Every cell of a random grid, and every way of searching, against the naive oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knnsweep as ks
from tests import oracle
from tests.random_sweeps import FEATURES, random_sweep

METRICS = [{"p": p} for p in (0.5, 1, 2, 3, 30, np.inf)] + [
    {"metric": "cosine"},
    {"metric": "correlation"},
]


@pytest.mark.parametrize("seed", range(48))
def test_each_cell_of_a_random_grid_is_the_oracles(seed):
    case = random_sweep(seed)
    # The oracle takes subsets in file order.
    order = {"shuffle": "train_size" not in case.axes}
    result = case.run(**order)
    shared = {name: case.options[name] for name in ("task", "fit_on")}
    for at, values in case.cells():
        cell = oracle.Cell(**shared, **values)
        folds = oracle.evaluate(case.X, case.y, cell, **case.evaluation, **order)
        for score in case.options["scores"]:
            expected = [fold[score] for fold in folds]
            found = result[score].isel(at).values.ravel()
            assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=f"{score} of {cell}")


@pytest.mark.parametrize("kind", [kind for kind in FEATURES if kind != "gaps"])
@pytest.mark.parametrize("shape", [(2500, 3), (1500, 70)], ids=["narrow", "wide"])
def test_neighbours_are_the_oracles(kind, shape):
    rows = FEATURES[kind](np.random.default_rng(0), *shape)
    X, queries = rows[10:], rows[:20]
    for settings in METRICS:
        if "metric" in settings and (kind == "offset" or shape[1] == 3):
            continue  # Rows that are almost parallel: rounding errors fill the 32 bits.
        expected = oracle.neighbours(X, queries, 12, **settings)
        has_tree = settings.get("p", 2) >= 1
        for search in ["exact", "brute"] + ["kdtree"] * has_tree:
            distances, found = ks.neighbors(X, queries, 12, search=search, **settings)
            assert_array_equal(found, expected[1], err_msg=f"{search} {settings}")
            assert_allclose(distances, expected[0], rtol=2**-31)


@pytest.mark.parametrize("settings", METRICS, ids=str)
def test_pairwise_distances_are_the_oracles(settings):
    X = FEATURES["smooth"](np.random.default_rng(0), 70, 9)
    found = ks.pairwise_distances(X[:30], X, **settings).compute()
    assert_allclose(found, oracle.distances(X[:30], X, **settings), rtol=2**-31)


@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e280])
@pytest.mark.parametrize("settings", METRICS, ids=str)
def test_a_unit_whose_square_leaves_float64_changes_no_neighbour(unit, settings):
    X = FEATURES["smooth"](np.random.default_rng(0), 300, 8)
    _, expected = oracle.neighbours(X[20:], X[:20], 5, **settings)
    assert_array_equal(ks.neighbors(unit * X[20:], unit * X[:20], 5, **settings)[1], expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize(
    "settings",
    [{"scale": "standard"}, {"pca": 2}, {"weights": "inverse_square"}, {"weights": "tricube"}]
    + [{"n_features": 2, "select": how} for how in ("f_score", "mutual_info", "relief")],
    ids=str,
)
def test_such_a_unit_changes_no_fit_or_vote(unit, settings):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 6)), rng.integers(3, size=90)
    expected, found = (ks.sweep(rows, y, k=3, **settings).accuracy for rows in (X, unit * X))
    assert_array_equal(found, expected)


def test_few_shot_subsets_are_the_oracles():
    rng = np.random.default_rng(0)
    X, y = FEATURES["smooth"](rng, 120, 6), rng.integers(4, size=120)
    evaluation = {"cv": 3, "shuffle": False}
    result = ks.sweep(X, y, per_class=[1, 5, 9], k=3, scale="standard", **evaluation)
    for count in (1, 5, 9):
        cell = oracle.Cell(per_class=count, k=3, scale="standard")
        expected = [fold["accuracy"] for fold in oracle.evaluate(X, y, cell, **evaluation)]
        assert_allclose(result.accuracy.sel(per_class=count), expected)


@pytest.mark.parametrize("regressor", ["mean", "median", "linear", "interpolate"])
@pytest.mark.parametrize("k", [7, "all"])
def test_several_targets_are_predicted_as_the_oracle_does(regressor, k):
    rng = np.random.default_rng(0)
    X, y = rng.integers(40, size=(90, 1)) / 4, rng.normal(size=(90, 3))
    queries = np.linspace(-1, 11, 30)[:, None]
    settings = {"regressor": regressor, "k": k, "weights": "tricube"}
    result = ks.sweep(X, y, test=(queries, y[:30]), keep="predictions", **settings)
    expected = oracle.predict(X, y, queries, oracle.Cell(task="regression", **settings))
    assert_allclose(result.predictions.transpose("row", "target"), expected, atol=1e-8)


@pytest.mark.parametrize("tie_break", ["nearest", "smallest", "expected"])
@pytest.mark.parametrize("weights", ["uniform", "tricube"])
def test_top5_among_many_classes_is_the_oracles(tie_break, weights):
    rng = np.random.default_rng(0)
    X, y = FEATURES["lattice"](rng, 150, 6), rng.permutation(150) % 12
    settings = {"tie_break": tie_break, "weights": weights}
    result = ks.sweep(X, y, cv=2, k=[3, 9, 30], scores="top5", **settings)
    for k in (3, 9, 30):
        folds = oracle.evaluate(X, y, oracle.Cell(k=k, **settings), cv=2)
        assert_allclose(result.top5.sel(k=k), [fold["top5"] for fold in folds])


def test_the_confusion_matrix_is_the_oracles():
    rng = np.random.default_rng(0)
    X, y = FEATURES["lattice"](rng, 90, 4), rng.integers(4, size=90)
    result = ks.sweep(X, y, cv=3, k=4, keep="confusion")
    expected = [fold["confusion"] for fold in oracle.evaluate(X, y, oracle.Cell(k=4), cv=3)]
    assert_array_equal(result.confusion.transpose("fold", "true", "predicted"), expected)


def test_random_ties_average_to_the_expected_score():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(700, 3)), rng.integers(3, size=700)
    result = ks.sweep(
        X[:200], y[:200], test=(X[200:], y[200:]), k=2, tie_break=["random", "expected"], repeats=60
    )
    random, expected = result.accuracy
    assert random.std() > 0.005
    assert abs(random.mean() - expected.mean()) < 4 * random.std() / np.sqrt(60)

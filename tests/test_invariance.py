"""Neither the rest of the grid, nor how the work is cut or placed, changes a cell."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import knnsweep as ks
from tests import oracle
from tests.random_sweeps import FEATURES, random_sweep


def drawing_sweep(seed):
    """A random sweep with the settings that the oracle cannot follow, as they are drawn."""
    case = random_sweep(seed, most_cells=4)
    case.axes["train_size"] = [31, 20]
    case.options["repeats"] = 2
    if case.options["task"] == "classification":
        case.axes["tie_break"] = ["random"]
    if "test" in case.evaluation:
        case.options["test_size"] = 15
    return case


def assert_same(found, expected):
    """Counts are identical, and sums of floats agree to rounding."""
    for name, variable in expected.drop_vars("seconds").data_vars.items():
        if variable.dtype.kind == "f":
            xr.testing.assert_allclose(found[name], variable, rtol=1e-11, atol=1e-13)
        else:
            xr.testing.assert_equal(found[name], variable)


def idle_axes(values):
    """Axes that do not apply to a cell, which a sweep of it alone would refuse."""
    idle = set() if values.get("regressor") == "linear" else {"local_ridge"}
    return idle | ({"bandwidth"} if values.get("weights", "").startswith(("uni", "inv")) else set())


@pytest.mark.parametrize("seed", range(100, 116))
def test_a_cell_equals_that_configuration_alone(seed):
    case = drawing_sweep(seed)
    result = case.run()
    for at, values in case.cells():
        settings = {axis: value for axis, value in values.items() if axis not in idle_axes(values)}
        alone = ks.sweep(case.X, case.y, **case.evaluation, **case.options, **settings)
        for score in case.options["scores"]:
            assert_allclose(result[score].isel(at), alone[score], rtol=1e-7, err_msg=str(values))


@pytest.mark.parametrize("seed", range(200, 212))
def test_chunks_schedulers_and_workers_change_nothing(seed, two_workers):
    case = drawing_sweep(seed)
    expected = case.run()
    assert_same(case.run(chunks=17), expected)
    with dask.config.set(scheduler="synchronous"):
        assert_same(case.run(chunks=40), expected)
    assert_same(case.run(chunks=29, client=two_workers), expected)


@pytest.mark.parametrize("kind", ["smooth", "lattice", "duplicates"])
def test_crossed_widths_powers_sizes_and_folds_on_a_cluster(kind, two_workers):
    rng = np.random.default_rng(0)
    X, y = FEATURES[kind](rng, 330, 7), rng.integers(3, size=330)
    grid = {"pca": [2, 5, 7], "p": [1, 2, 3], "train_size": [60, 200], "k": [1, 8]}
    evaluation = {"cv": 3, "shuffle": False}
    result = ks.sweep(X, y, **grid, **evaluation, chunks=64, client=two_workers)
    for values, found in result.accuracy.to_series().groupby(list(grid)):
        pca, p, train_size, k = values
        cell = oracle.Cell(pca=int(pca), p=p, train_size=int(train_size), k=int(k))
        expected = [fold["accuracy"] for fold in oracle.evaluate(X, y, cell, **evaluation)]
        assert_allclose(found, expected, err_msg=str(cell))


SHARED_GRIDS = {
    "widths": {"pca": range(1, 41)},
    "features": {"n_features": range(1, 41, 3), "p": [1, 2]},
    "powers": {"p": [0.5, *range(1, 13), 30, np.inf]},
    "sizes": {"train_size": range(100, 1201, 100), "repeats": 4, "p": [1, 2]},
    "folds": {"cv": 5, "metric": ["euclidean", "manhattan", "cosine"]},
}


@pytest.mark.parametrize("kind", FEATURES)
@pytest.mark.parametrize("grid", SHARED_GRIDS)
def test_pruning_a_shared_search_drops_no_neighbour(kind, grid):
    """Targets are noise, so a single wrong neighbour moves the error."""
    rng = np.random.default_rng(0)
    X, y = FEATURES[kind](rng, 1300, 40), rng.normal(size=1300)
    settings = SHARED_GRIDS[grid] | {"k": [1, 4, 15], "missing": "mean", "scores": "mae"}
    test = None if "cv" in settings else (X[:100], y[:100])
    pruned, plain = (
        ks.sweep(X[100:], y[100:], test=test, search=search, **settings)
        for search in ("exact", "brute")
    )
    assert_allclose(pruned.mae, plain.mae, rtol=1e-12)
    assert_array_equal(pruned.distance_ties, plain.distance_ties)


def test_ten_queries_against_shards_of_the_training_rows(two_workers):
    rows = FEATURES["lattice"](np.random.default_rng(0), 60_010, 12)
    X, queries = rows[10:], rows[:10]
    distances, found = ks.neighbors(X, queries, 40, chunks=30_000, client=two_workers)
    expected = oracle.neighbours(X, queries, 40)
    assert_array_equal(found, expected[1])
    assert_array_equal(distances, expected[0])


@pytest.mark.parametrize(
    "wrap",
    [
        pd.DataFrame,
        xr.DataArray,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: da.from_array(X, chunks=(13, 2)),
    ],
    ids=["pandas", "xarray", "fortran", "lists", "big-endian", "strided", "dask"],
)
def test_the_kind_of_array_changes_nothing(wrap):
    rng = np.random.default_rng(0)
    X, y = FEATURES["smooth"](rng, 60, 5), rng.integers(3, size=60)
    grid = {"k": [1, 4], "pca": [None, 2], "cv": 3}
    expected, found = ks.sweep(X, y, **grid), ks.sweep(wrap(X), y, **grid)
    assert_same(found, expected)
    assert found.fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-5, 10**12]),
        np.array([1.0, 2.0]),
        np.array(["", "é"]),
        np.array(["no", "yes"], dtype=object),
        pd.Categorical(["no", "yes"]),
        pd.array([3, 4], dtype="Int64"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_the_kind_of_label_changes_nothing(labels):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.integers(2, size=60)
    expected, found = (ks.sweep(X, v, k=[2, 5], keep="predictions") for v in (y, labels[y]))
    assert_array_equal(found.accuracy, expected.accuracy)
    assert_array_equal(found.predictions, np.asarray(labels)[expected.predictions.values])


def test_dropping_rows_with_gaps_equals_never_having_had_them():
    rng = np.random.default_rng(0)
    X, y = FEATURES["gaps"](rng, 150, 4), rng.integers(3, size=150)
    whole = ~np.isnan(X).any(axis=1)
    grid = {"k": [1, 5], "scale": "standard", "cv": 3}
    expected = ks.sweep(X[whole], y[whole], **grid)
    assert_array_equal(ks.sweep(X, y, missing="drop", **grid).accuracy, expected.accuracy)

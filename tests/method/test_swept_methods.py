"""The learned and image methods as axes of a sweep."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

import knnsweep as ks
from knnsweep.axes.metrics import METRICS
from knnsweep.method.bilinear import solvers
from knnsweep.method.images import image_distances

KS = [1, 2, 3, 4, 5, 10, 30, 100]
IN_ORDER = {"pairs": "in_order", "pairs_per_bin": 400}

# Correct answers out of 2007 for each of KS, from an independent float64 program.
USPS = [
    ({}, [1869, 1869, 1882, 1885, 1880, 1851, 1805, 1694]),
    ({"mask": "neighbor"}, [1785, 1785, 1792, 1787, 1789, 1769, 1707, 1582]),
    (IN_ORDER, [1810, 1810, 1835, 1847, 1832, 1822, 1778, 1711]),
    (IN_ORDER | {"pair_target": "binary"}, [1837, 1837, 1841, 1843, 1836, 1812, 1779, 1710]),
    ({"pairs": "all"}, [1638, 1638, 1731, 1753, 1757, 1744, 1717, 1664]),
    (
        {"mask": "neighbor", "pairs": "all", "pair_target": "binary"},
        [1763, 1763, 1787, 1794, 1785, 1783, 1766, 1710],
    ),
    ({"mask": "full", "pairs": "all"}, [1720, 1720, 1742, 1741, 1746, 1753, 1763, 1767]),
]

PIXELS, LABELS = load_digits(return_X_y=True)
X, y, QUERIES, TRUTH = PIXELS[:150], LABELS[:150], PIXELS[-60:], LABELS[-60:]
BILINEAR = {"metric": "bilinear", "image_shape": (8, 8)}


def predictions(queries=QUERIES, **settings):
    result = ks.sweep(X, y, test=(queries, TRUTH), keep="predictions", **settings)
    return result.predictions


@pytest.mark.parametrize(("settings", "expected"), USPS)
def test_bilinear_answers_on_usps(shared_data, settings, expected):
    result = ks.sweep(ks.load("usps"), metric="bilinear", k=KS, **settings)
    assert (result.accuracy * result.n_test).round().values.tolist() == expected


@pytest.mark.parametrize(
    ("fixed", "axes"),
    [
        (
            BILINEAR | {"pairs_per_bin": 3},
            {"mask": ["pointwise", "full"], "pairs": ["random", "confused"], "ridge": [1e4, 0]},
        ),
        (BILINEAR | {"pairs": "all"}, {"train_size": [60, 150], "pca": [5, 20]}),
        ({"image_shape": (8, 8)}, {"metric": ["tangent", "deformation"], "shortlist": [4, 21]}),
        ({}, {"select": ["f_score", "mutual_info", "relief"], "n_features": [3, 11]}),
        ({"pca_solver": "oja"}, {"pca": [2, 9], "scale": ["none", "standard"]}),
    ],
    ids=["ridges", "spaces", "images", "selection", "oja"],
)
def test_a_cell_of_a_chunked_grid_equals_that_configuration_alone(fixed, axes):
    together = predictions(k=[1, 4], chunks=37, **fixed, **axes)
    for values in product(*axes.values()):
        cell = dict(zip(axes, values, strict=True))
        assert_array_equal(together.sel(cell), predictions(k=[1, 4], **fixed, **cell), str(cell))


@pytest.mark.parametrize("pairs", ["none", "random", "all"])
def test_the_weights_read_back_are_those_that_a_sweep_ranks_by(pairs):
    settings = {"mask": "neighbor", "pairs": pairs, "seed": 3, "image_shape": (8, 8)}
    B = ks.similarity_weights(X, y, **settings)
    expected = y[(QUERIES @ B @ X.T).argmax(axis=1)]
    assert_array_equal(predictions(k=1, metric="bilinear", **settings), expected)


@pytest.mark.parametrize("solver", ["exact", "oja"])
def test_the_components_read_back_are_those_that_a_search_projects_on(solver):
    W = ks.principal_components(X, y, pca=3, pca_solver=solver)
    distances, rows = ks.neighbors(X, QUERIES, 1, pca=3, pca_solver=solver)
    expected = np.linalg.norm((QUERIES - X[rows[:, 0]]) @ W, axis=1)
    np.testing.assert_allclose(distances[:, 0], expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"metric": "cosine"}, "bilinear"), ({"pairs": "all", "ridge": [1, 2]}, "one value")],
)
def test_reading_weights_needs_one_bilinear_cell(settings, message):
    with pytest.raises(ks.InputError, match=message):
        ks.similarity_weights(X, y, **settings)


@pytest.mark.parametrize("metric", ["tangent", "deformation"])
def test_image_metrics_rerank_the_euclidean_shortlist(metric):
    shortlist = ks.neighbors(X, QUERIES, 12)[1]
    table = image_distances(METRICS[metric], (8, 8), QUERIES, X, shortlist)
    distances, rows = ks.neighbors(X, QUERIES, 3, metric=metric, shortlist=12, image_shape=(8, 8))
    assert_array_equal(rows, np.take_along_axis(shortlist, table.argsort(axis=1)[:, :3], axis=1))
    np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :3], rtol=1e-9)


def test_a_fit_that_does_not_converge_is_a_nan_cell_with_its_reason(monkeypatch):
    monkeypatch.setattr(solvers, "LARGEST_DIRECT", 0)
    monkeypatch.setattr(solvers, "MOST_ITERATIONS", 8)
    fit = {"mask": "neighbor", "pairs": "random", "pairs_per_bin": 20, "ridge": [0, 1e12]}
    with pytest.warns(ks.SweepWarning, match="ridge=0 did not converge"):
        result = ks.sweep(X, y, test=(QUERIES, TRUTH), k=1, **BILINEAR, **fit)
    assert np.isnan(result.accuracy).values.tolist() == [True, False]


@pytest.mark.parametrize(("metric", "reason"), [("tangent", "Rescale"), ("bilinear", "overflows")])
def test_oversized_features_cost_only_the_cells_of_their_metric(metric, reason):
    rows, queries, settings = X * 2.0**600, QUERIES * 2.0**600, {"image_shape": (8, 8), "k": 1}
    with pytest.raises(ks.InputError, match=reason):
        ks.neighbors(rows, queries, metric=metric, **settings)
    with pytest.warns(ks.SweepWarning, match=reason):
        result = ks.sweep(rows, y, test=(queries, TRUTH), metric=["euclidean", metric], **settings)
    assert result.status.values.tolist() == ["done", "impossible"]
    assert result.accuracy[0] == ks.sweep(X, y, test=(QUERIES, TRUTH), k=1).accuracy


@pytest.mark.parametrize("select", ["f_score", "mutual_info", "relief"])
def test_selection_never_sees_the_held_out_labels(select):
    # Ranked on all the rows, the best of 2000 noise features would score far above chance.
    noise, labels = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    result = ks.sweep(noise, labels, k=5, n_features=30, select=select, cv=5)
    assert result.accuracy.mean() < 0.65


@pytest.mark.slow
def test_image_metrics_gain_on_mnist(shared_data):
    folder = shared_data / "mnist"
    data = ks.load(folder / "train-images-idx3-ubyte.gz", test=folder / "t10k-images-idx3-ubyte.gz")
    metrics = ["euclidean", "tangent", "deformation"]
    result = ks.sweep(data, metric=metrics, shortlist=50, k=1, train_size=10_000, test_size=2000)
    assert (result.accuracy[1:] > result.accuracy[0] + 0.01).all()


@pytest.mark.slow
def test_image_metrics_hold_up_to_an_independent_sketch_on_usps(shared_data):
    # The sketch had other constants, so it binds only to within a standard error.
    result = ks.sweep(ks.load("usps"), metric=["tangent", "deformation"], k=1)
    tangent, deformation = result.accuracy.values
    assert tangent == pytest.approx(0.9721, abs=0.0035)
    assert deformation == pytest.approx(0.9756, abs=0.0035)

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import knnsweep as ks

rng = np.random.default_rng(1)
IMAGES = rng.integers(0, 4, size=(260, 4, 4)).astype(float)
CLASSES = (IMAGES[:, 0].sum(axis=1) // 3).astype(int)
VALUES = IMAGES[:, 0, 0] * IMAGES[:, 1, 1] + rng.normal(size=260)
X, y, TEST = IMAGES[:200], CLASSES[:200], (IMAGES[200:], CLASSES[200:])


@pytest.mark.parametrize(
    "settings",
    [
        {"k": [2, 4], "p": [1, "inf"], "tie_break": "random", "seed": 5},
        {"k": [3, "all"], "weights": ["uniform", "gaussian"], "bandwidth": [None, 2.0]},
        {"k": 4, "metric": ["cosine", "minkowski"], "p": 3, "class_weight": "balanced"},
        {"k": 3, "train_size": [40, 80], "pca": [3, None], "scale": "standard", "seed": 2},
        {"k": 3, "train_size": 0.3, "pca": 5, "fit_on": "pool", "shuffle": False},
        {"k": 1, "per_class": [1, 2], "n_features": [4, 9], "include_ties": True},
        {"k": 3, "pca": [2, 6], "pca_solver": "oja"},
        {"k": 3, "metric": "tangent", "shortlist": [5, 20]},
        {"k": 3, "metric": "bilinear", "mask": "neighbor", "pairs": "random", "ridge": [1, 1e3]},
        {"k": 3, "search": ["lsh", "kdtree"], "lsh_tables": 2, "seed": 1},
    ],
    ids=str,
)
def test_every_cell_refits_to_its_own_predictions(settings):
    result = ks.sweep(X, y, test=TEST, keep="predictions", **settings)
    for place in np.ndindex(result.accuracy.shape):
        cell = result.isel(dict(zip(result.accuracy.dims, place, strict=True)))
        model = ks.refit(cell, X, y)
        np.testing.assert_array_equal(model.predict(TEST[0]), cell.predictions)
        assert model.score(*TEST) == pytest.approx(cell.accuracy.item())


def test_a_stored_regression_refits_the_winner_of_the_score_asked_for(tmp_path):
    gappy = np.where(rng.random(IMAGES.shape) < 0.02, np.nan, IMAGES)
    train, test = (gappy[:200], VALUES[:200]), (gappy[200:], VALUES[200:])
    axes = {"k": [5, 30], "regressor": ["median", "linear"], "local_ridge": 0.5}
    ks.sweep(*train, test=test, missing="mean", store=tmp_path / "out", **axes)
    result = ks.open_results(tmp_path / "out")
    assert ks.refit(result, *train, score="r2").score(*test) == pytest.approx(
        result.r2.max().item()
    )


def test_axes_that_do_not_apply_to_the_winner_are_dropped():
    result = ks.sweep(X, y, k=3, metric=["cosine", "minkowski"], p=1)
    assert ks.refit(result.sel(metric="cosine"), X, y).p == 2
    assert ks.refit(result.sel(metric="minkowski"), X, y).p == 1


def test_dropped_rows_and_classes_seen_only_in_the_test_set_do_not_matter():
    gappy, labels = X.copy(), np.where(np.arange(60) == 0, -1.0, TEST[1])
    gappy[::7, 0, 0] = gappy[y == 0, 0, 1] = np.nan
    result = ks.sweep(gappy, y, test=(TEST[0], labels), k=2, missing="drop", tie_break="random")
    assert ks.refit(result, gappy, y).score(TEST[0], labels) == pytest.approx(
        result.accuracy.item()
    )


def test_a_column_of_groups_stays_out_of_the_features():
    table = pd.DataFrame(
        {"a": VALUES, "b": IMAGES[:, 0, 0], "site": np.arange(260) % 6, "y": CLASSES}
    )
    model = ks.refit(ks.sweep(table, "y", groups="site", k=1), table, "y", groups="site")
    assert model.score(table[["b", "a"]], CLASSES) == 1


@pytest.mark.parametrize("other", [(X + 1e-9, y), (X, y[::-1]), (X[1:], y[1:]), (X, y + 1)])
def test_other_data_is_refused(other):
    with pytest.raises(ks.InputError, match="not those that were swept"):
        ks.refit(ks.sweep(X, y, k=1), *other)


def test_a_result_that_no_longer_says_what_to_fit_is_refused():
    result = ks.sweep(X, y, k=[1, 3])
    for broken, message in (
        (xr.concat([result, result], pd.Index(["a", "b"], name="run")), "joins several"),
        (result.drop_attrs(), "lost the attributes"),
        (result.sel(k=1, drop=True), "lost its k"),
        (ks.sweep(X, y, k=1, p=[1, 3]).sel(p=3, drop=True), "lost its p"),
    ):
        with pytest.raises(ks.InputError, match=message):
            ks.refit(broken, X, y)

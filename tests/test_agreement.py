"""Where another library has the same method, and the data has no ties, the answers are the same."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification, make_friedman1
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from statsmodels.nonparametric.kernel_regression import KernelReg
from statsmodels.nonparametric.smoothers_lowess import lowess

import knnsweep as ks

X, y = make_classification(
    180, 8, n_informative=5, n_classes=3, weights=[0.55, 0.3], flip_y=0.1, random_state=0
)


def folds(count, seed=0):
    return StratifiedKFold(count, shuffle=True, random_state=seed)


def test_grid_search_over_a_pipeline_gives_the_same_fold_scores():
    grid = {"k": [1, 6], "p": [1, 3], "weights": ["uniform", "distance"], "pca": [2, 5]}
    steps = [("scale", StandardScaler()), ("pca", PCA()), ("knn", KNeighborsClassifier())]
    # GridSearchCV sorts its parameters by name, which is the order of `grid`.
    names = ["knn__n_neighbors", "knn__p", "knn__weights", "pca__n_components"]
    parameters = dict(zip(names, grid.values(), strict=True))
    table = GridSearchCV(Pipeline(steps), parameters, cv=folds(3, seed=7)).fit(X, y).cv_results_
    expected = np.column_stack([table[f"split{fold}_test_score"] for fold in range(3)])
    result = ks.sweep(X, y, **grid, scale="standard", tie_break="smallest", cv=3, seed=7)
    assert_allclose(result.accuracy.values.reshape(-1, 3), expected)


def test_each_repeat_has_the_folds_of_the_next_seed():
    result = ks.sweep(X, y, k=1, cv=4, seed=3, repeats=2)
    expected = [cross_val_score(KNeighborsClassifier(1), X, y, cv=folds(4, s)) for s in (3, 4)]
    assert_allclose(result.accuracy, expected)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "correlation"])
def test_classification_scores(metric):
    names = ["accuracy", "balanced_accuracy", "f1_macro"]
    model = KNeighborsClassifier(7, weights="distance", metric=metric)
    expected = cross_validate(model, X, y, cv=folds(3), scoring=names)
    result = ks.sweep(X, y, k=7, weights="inverse", metric=metric, cv=3, scores=names)
    for name in names:
        assert_allclose(result[name], expected[f"test_{name}"])


def test_log_loss():
    model = KNeighborsClassifier(60, weights="distance")
    expected = -cross_val_score(model, X, y, cv=folds(3), scoring="neg_log_loss")
    result = ks.sweep(X, y, k=60, weights="inverse", cv=3, scores="log_loss")
    assert_allclose(result.log_loss, expected)


def test_regression_scores():
    features, target = make_friedman1(150, noise=1, random_state=0)
    names = {"rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}
    model = KNeighborsRegressor(6, weights="distance")
    splitter = KFold(3, shuffle=True, random_state=0)
    expected = cross_validate(model, features, target, cv=splitter, scoring=names)
    result = ks.sweep(features, target, k=6, weights="inverse", cv=3, scores=list(names))
    for name in names:
        assert_allclose(result[name], np.abs(expected[f"test_{name}"]))


def test_filling_scaling_and_selecting_see_only_the_training_fold():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.15, np.nan, X)
    model = make_pipeline(
        SimpleImputer(), MinMaxScaler(), SelectKBest(k=4), KNeighborsClassifier(1)
    )
    result = ks.sweep(gappy, y, missing="mean", scale="minmax", n_features=4, k=1, cv=5)
    assert_allclose(result.accuracy, cross_val_score(model, gappy, y, cv=folds(5)))


def test_a_splitter_is_given_the_groups():
    groups = np.arange(len(y)) // 9
    expected = cross_val_score(KNeighborsClassifier(1), X, y, groups=groups, cv=GroupKFold(4))
    assert_allclose(ks.sweep(X, y, k=1, groups=groups, cv=GroupKFold(4)).accuracy, expected)


@pytest.mark.parametrize("evaluation", [{"cv": 4}, {"cv": 4, "inner_cv": 3}], ids=str)
def test_no_fold_splits_a_group(evaluation):
    """Each group is one point with a random label, so only a split group can be predicted."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(120), 4))
    points, labels = rng.normal(size=(120, 5))[groups], rng.integers(4, size=120)[groups]
    assert ks.sweep(points, labels, k=1, **evaluation).accuracy.mean() > 0.95
    result = ks.sweep(points, labels, k=[1, 2], groups=groups, **evaluation)
    assert result.accuracy.mean() < 0.4
    assert result.get("inner_accuracy", result.accuracy).mean() < 0.4


def test_the_nested_estimate_stays_at_chance_on_noise_while_the_best_cell_does_not():
    best, nested = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        noise, labels = rng.normal(size=(100, 12)), rng.permutation(np.arange(100) % 2)
        result = ks.sweep(noise, labels, k=range(1, 16), pca=range(1, 13), cv=4, inner_cv=3)
        best.append(result.accuracy.mean("fold").max())
        nested.append(result.nested_accuracy.mean())
    assert np.mean(best) > 0.57
    assert abs(np.mean(nested) - 0.5) < 0.04


def curve():
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 10, 80))
    return x, np.sin(x) + rng.normal(0, 0.3, 80), np.linspace(0.5, 9.5, 25)


def smoothed(x, target, at, **settings):
    test = at[:, None], np.sin(at)
    return ks.sweep(x[:, None], target, test=test, keep="predictions", **settings).predictions


def test_lowess():
    x, target, at = curve()
    # LOWESS counts the row that sets the bandwidth, and has weight 0, as one of its 20.
    found = smoothed(x, target, at, regressor="linear", weights="tricube", k=19)
    assert_allclose(found, lowess(target, x, frac=20 / 80, it=0, xvals=at), atol=1e-7)


@pytest.mark.parametrize(("regressor", "kind"), [("mean", "lc"), ("linear", "ll")])
def test_kernel_regression(regressor, kind):
    x, target, at = curve()
    found = smoothed(x, target, at, regressor=regressor, weights="gaussian", bandwidth=0.6, k="all")
    expected, _ = KernelReg(target, x, "c", reg_type=kind, bw=[0.6], rng=0).fit(at)
    assert_allclose(found, expected, atol=1e-7)

"""Standard errors without folds, against a bootstrap of the rows scored."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

import knnsweep as ks

FORMULAS = {
    "rmse": lambda y, guess: np.sqrt(((y - guess) ** 2).mean(1)),
    "mae": lambda y, guess: abs(y - guess).mean(1),
    "r2": lambda y, guess: 1 - ((y - guess) ** 2).mean(1) / y.var(1),
}


def resamples(n_rows, count=2000):
    return np.random.default_rng(0).integers(n_rows, size=(count, n_rows))


def curve(n_rows=600):
    rng = np.random.default_rng(1)
    X = rng.uniform(0, 2, size=(n_rows, 2))
    return X, np.exp(X[:, 0]) + rng.normal(size=n_rows) * X[:, 0]


@pytest.mark.parametrize("score", FORMULAS)
@pytest.mark.parametrize("offset", [0, 1e8])
def test_leave_one_out_regression_agrees_with_a_bootstrap(score, offset):
    X, y = curve()
    result = ks.sweep(X, y + offset, k=[1, 20], cv="loo", scores=score, keep="predictions")
    rows = resamples(len(y))
    for cell in ks.summary(result).itertuples():
        guess = result.predictions.sel(k=cell.k).values - offset
        assert cell.se == pytest.approx(FORMULAS[score](y[rows], guess[rows]).std(), rel=0.05)


def test_classification_on_a_test_set_agrees_with_a_bootstrap():
    X, y = make_classification(
        1200, 6, n_informative=4, n_classes=3, weights=[0.5, 0.3], random_state=0
    )
    train, test, truth = (X[:600], y[:600]), X[600:], y[600:]
    scores = ["balanced_accuracy", "f1_macro", "log_loss"]
    result = ks.sweep(*train, test=(test, truth), k=7, tie_break="smallest", scores=scores)
    shares = KNeighborsClassifier(7).fit(*train).predict_proba(test)
    pairs, rows = 3 * truth + shares.argmax(1), resamples(600)
    counts = np.array([np.bincount(pairs[some], minlength=9).reshape(3, 3) for some in rows])
    hits, sizes = counts.diagonal(axis1=1, axis2=2), counts.sum(2)
    losses = -np.log(shares[np.arange(600), truth].clip(1e-15))
    se = {score: ks.summary(result, score).se[0] for score in scores}
    assert result.f1_macro == pytest.approx(metrics.f1_score(truth, pairs % 3, average="macro"))
    assert se["balanced_accuracy"] == pytest.approx((hits / sizes).mean(1).std(), rel=0.05)
    assert 0.97 < se["f1_macro"] / (2 * hits / (sizes + counts.sum(1))).mean(1).std() < 1.15
    assert se["log_loss"] == pytest.approx(stats.sem(losses))


def test_one_se_chooses_a_smoother_regression_under_leave_one_out():
    result = ks.sweep(*curve(), k=range(1, 200), cv="loo")
    assert ks.best(result)["k"] < ks.best(result, rule="one_se")["k"] < 199


def test_several_targets_get_the_mean_of_their_errors():
    X, y = curve(100)
    one, two = (ks.sweep(X, it, k=5, cv="loo") for it in (y, np.column_stack([y, 3 * y])))
    assert two.rmse_se == pytest.approx(2 * one.rmse_se.item())
    assert two.r2_se == pytest.approx(one.r2_se.item())


def test_only_the_test_score_carries_an_error_beside_folds(tmp_path):
    X, y = curve(100)
    arguments = {"test": (X[60:], y[60:]), "k": [1, 5]}
    ks.sweep(X[:60], y[:60], cv=3, store=tmp_path / "both.zarr", **arguments)
    both, alone = ks.open_results(tmp_path / "both.zarr"), ks.sweep(X[:60], y[:60], **arguments)
    assert "rmse_se" not in both
    np.testing.assert_allclose(ks.summary(both, "test_rmse").se, ks.summary(alone).se)


def test_exact_predictions_have_no_error_and_a_constant_truth_leaves_r2_without_one():
    result = ks.sweep(curve(20)[0], np.full(20, 0.5), k=3, cv="loo")
    assert result.rmse_se == 0
    assert np.isnan(result.r2_se)

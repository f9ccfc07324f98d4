"""A record in a table is all that a new metric, weighting or score needs."""

import numpy as np
import pytest
from sklearn import metrics

import knnsweep as ks
from knnsweep.axes.metrics import METRICS, Metric
from knnsweep.axes.scores import SCORES, Score
from knnsweep.axes.weightings import WEIGHTINGS, Weighting

random = np.random.default_rng(0)
X, QUERIES = random.normal(size=(2, 40, 6))
y, TRUTH = random.normal(size=(2, 40))


def largest_differences(queries, candidates, positions, height, width):
    differences = abs(queries.pixels[:, None] - candidates.pixels[positions])
    return np.where(positions < 0, np.inf, differences.max(axis=2))


def test_an_image_metric(monkeypatch):
    record = Metric("largest", "image", kernel=f"{__name__}:largest_differences")
    monkeypatch.setitem(METRICS, "largest", record)
    found = ks.neighbors(X, QUERIES, 3, metric="largest", image_shape=(2, 3), shortlist=40)
    np.testing.assert_array_equal(found, ks.neighbors(X, QUERIES, 3, metric="chebyshev"))


@pytest.mark.parametrize(
    ("record", "formula"),
    [
        (Weighting("new", "inverse", 3), lambda d, u: d**-3),
        (Weighting("new", "polynomial", 2, outer=2), lambda d, u: (1 - u**2) ** 2),
        (Weighting("new", "polynomial", 5, outer=3), lambda d, u: (1 - u**5) ** 3),
    ],
)
def test_a_weighting(monkeypatch, record, formula):
    monkeypatch.setitem(WEIGHTINGS, "new", record)
    result = ks.sweep(X, y, test=(QUERIES, TRUTH), k=[2, 5], weights="new", keep="predictions")
    distances, rows = ks.neighbors(X, QUERIES, 6)
    weights = formula(distances[:, :5], distances[:, :5] / distances[:, 5:])
    expected = np.average(y[rows[:, :5]], weights=weights, axis=1)
    np.testing.assert_allclose(result.predictions.sel(k=5), expected)


def test_a_score_of_the_confusion_matrix(monkeypatch):
    def kappa(sums):
        shares = sums["confusion"] / sums["n_test"][..., None, None]
        chance = (shares.sum(-1) * shares.sum(-2)).sum(-1)
        return (np.einsum("...ii", shares) - chance) / (1 - chance)

    record = Score("kappa", "kappa", "classification", True, ("confusion",), kappa)
    monkeypatch.setitem(SCORES, "kappa", record)
    result = ks.sweep(X, y > 0, test=(QUERIES, TRUTH > 0), k=3, scores="kappa", keep="predictions")
    expected = metrics.cohen_kappa_score(result.truth, result.predictions)
    assert result.kappa.item() == pytest.approx(expected)

"""Passes and fits are counted as they run, and held to what ``plan`` said."""

import numpy as np
import pytest

import knnsweep as ks
from knnsweep.method.endings import Scoring
from knnsweep.method.search.finder import Finder
from knnsweep.method.steps.pca import PCA
from knnsweep.method.steps.scaling import Scale

rng = np.random.default_rng(0)
X, y = rng.normal(size=(600, 8)) * np.arange(1, 9) + 1e3, rng.integers(3, size=600)
TEST = X[:40] + rng.normal(size=(40, 8)), y[:40]


@pytest.mark.parametrize(
    ("settings", "searches", "passes", "fits"),
    [
        ({"k": range(1, 50), "weights": ["uniform", "inverse"], "test": TEST}, 1, 1, 0),
        ({"p": [1, 2, 3], "cv": 10, "repeats": 3}, 90, 1, 0),
        ({"train_size": range(100, 600, 50), "repeats": 5, "test": TEST}, 50, 1, 0),
        ({"pca": range(1, 9), "p": [1, 2], "scale": "standard", "cv": 4}, 64, 4, 8),
        ({"pca": 3, "train_size": [200, 400], "fit_on": "pool", "test": TEST}, 2, 1, 1),
        ({"metric": ["minkowski", "euclidean", "cosine"], "p": [1, 2], "test": TEST}, 3, 2, 0),
    ],
)
def test_cells_share_passes_and_fits(settings, searches, passes, fits, count_calls, one_thread):
    finished = count_calls(Scoring, "finish")
    fitted = count_calls(Scale, "finish"), count_calls(PCA, "finish")
    searched = count_calls(Finder, "nearest")
    planned = ks.plan(X, y, **settings)
    ks.sweep(X, y, **settings)
    assert (planned.searches, planned.passes, planned.fits) == (searches, passes, fits)
    batches = {id(searching.batch): searching.batch for _, searching, *_ in finished}.values()
    assert (len(batches), sum(len(batch.searches) for batch in batches)) == (passes, searches)
    assert sum(map(len, fitted)) == fits
    n_queries = len(TEST[0] if "test" in settings else X)
    # Folds that have fits of their own each search their own queries, and so once between them.
    expected = n_queries * (passes if "test" in settings else 1)
    assert sum(len(queries) for _, queries, *_ in searched) == expected

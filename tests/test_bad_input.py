"""A mistake gets one message that names it, and harms nothing."""

import numpy as np
import pytest

import knnsweep as ks

X = np.random.default_rng(0).normal(size=(40, 4))
y = np.arange(40) % 2

SETTINGS = [
    ({"k": 0}, "k=0"),
    ({"k": 2.5}, "k=2.5"),
    ({"k": True}, "k=True"),
    ({"k": np.ones((2, 2), int)}, r"k=\[1, 1\]"),
    ({"class_weight": {0: 1, 1: 2}}, "one of none, balanced"),
    ({"k": []}, "k has no values"),
    ({"k": [1, 2, 1]}, "k=1 is given 2 times"),
    ({"k": range(1, 10**10)}, "1,000,000"),
    ({"k": 200}, r"k=200.*32"),
    ({"p": 0}, "p=0"),
    ({"p": [1, -1]}, "p=-1"),
    ({"p": np.nan}, "p=nan"),
    ({"pca": 5}, "pca=5.*4"),
    ({"wieghts": "inverse"}, "Did you mean 'weights'"),
    ({"n_neighbors": 3}, "Did you mean 'k'"),
    ({"n_jobs": 2}, "Did you mean 'client'"),
    ({"group": y}, "Did you mean 'groups'"),
    ({"metric": "cosin"}, "Did you mean 'cosine'"),
    ({"scores": "acuracy"}, "Did you mean 'accuracy'"),
    ({"metric": "cosine", "p": 3}, "minkowski"),
    ({"bandwidth": 2}, "weights"),
    ({"scores": ["accuracy", "rmse"]}, "rmse"),
    ({"regressor": "median", "tie_break": "random"}, "regress"),
    ({"train_size": [10, 0.5]}, "one kind"),
    ({"train_size": 1.5}, "train_size=1.5"),
    ({"train_size": 500}, "train_size=500"),
    ({"cv": 1}, "cv=1"),
    ({"cv": 41}, "41"),
    ({"cv": "leave"}, "loo"),
    ({"chunks": 0}, "chunks=0"),
    ({"test_size": 5}, "test"),
    ({"search": "kdtree", "p": 0.5}, "k-d tree"),
    ({"regressor": "interpolate"}, "single feature"),
    ({"groups": np.zeros(40)}, "group"),
    ({"groups": np.arange(39)}, "39"),
    ({"groups": np.arange(40), "test": (X, y)}, "groups"),
    ({"test": (X[:, :3], y)}, "3"),
    ({"test": (X, y[:-1])}, "39"),
    ({"test": (X[:0], y[:0])}, "0 rows"),
    ({"test": (np.full((2, 4), np.nan), y[:2])}, "test"),
    ({"test": (X, y.astype(str))}, "both text"),
    ({"k": range(1, 10**5), "p": range(1, 10**5), "repeats": 1000}, "cells|memory"),
]

ARRAYS = [
    (X, y[:-1], "39"),
    (X, None, "y|label"),
    (X[:0], y[:0], "0 rows"),
    (X[:, :0], y, "0 features"),
    (X, np.zeros((40, 2, 2)), "dimensions|shape"),
    (X.astype(complex), y, "complex"),
    (np.full((40, 2), "text"), y, "number|numeric"),
    (X, np.where(y, np.nan, 1.5), "no value"),
    (X, np.where(y, np.inf, 1.5), "inf"),
]


@pytest.mark.parametrize(("settings", "message"), SETTINGS, ids=[row[1] for row in SETTINGS])
def test_bad_settings_are_refused_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(ks.InputError, match=message):
        ks.sweep(X, y, store=tmp_path / "result.zarr", **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("features", "labels", "message"), ARRAYS, ids=[row[2] for row in ARRAYS])
def test_bad_arrays_are_refused(features, labels, message):
    with pytest.raises(ks.InputError, match=message):
        ks.sweep(features, labels)


@pytest.mark.parametrize(
    ("queries", "k", "message"),
    [(X, 0, "k=0"), (X, 41, "41"), (X[:, :3], 1, "3"), (X + np.inf, 1, "inf")],
    ids=["no neighbours", "too many", "other width", "inf"],
)
def test_a_bad_search_is_refused(queries, k, message):
    with pytest.raises(ks.InputError, match=message):
        ks.neighbors(X, queries, k)


def test_cells_that_cannot_exist_are_nan_with_one_warning():
    with pytest.warns(ks.SweepWarning, match="k=33") as caught:
        result = ks.sweep(X, y, k=[32, 33, 100])
    assert len(caught) == 1
    assert result.accuracy.isnull().all("fold").values.tolist() == [False, True, True]
    assert set(result.status.sel(k=33).values) == {"impossible"}
    assert ks.best(result) == {"k": 32}


@pytest.mark.parametrize("name", ["notes.txt", "."])
def test_a_store_never_replaces_what_is_not_a_store(name, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ks.KnnsweepError, match="store"):
        ks.sweep(X, y, k=1, store=tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_a_model_that_drops_gaps_does_not_advise_dropping_queries():
    model = ks.KNNClassifier(missing="drop").fit(X, y)
    with pytest.raises(ks.InputError, match=r"gaps in 1 row\)\. Fill or remove"):
        model.predict(np.full((1, 4), np.nan))

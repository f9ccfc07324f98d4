import pickle
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knnsweep as ks
from knnsweep.axes.metrics import METRICS, Metric
from knnsweep.method.search.finder import Finder

rng = np.random.default_rng(0)
X, Q = rng.normal(size=(200, 6)) * [1, 2, 3, 4, 5, 6], rng.normal(size=(50, 6))
y = np.array(["ant", "bee", "cat"])[rng.integers(3, size=200)]
values = X[:, :2] ** 2


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_classes_and_shares_agree_with_scikit_learn(weights):
    ours = ks.KNNClassifier(6, p=1, weights=weights, tie_break="smallest").fit(X, y)
    theirs = KNeighborsClassifier(6, p=1, weights=weights).fit(X, y)
    np.testing.assert_array_equal(ours.predict(Q), theirs.predict(Q))
    np.testing.assert_allclose(ours.predict_proba(Q), theirs.predict_proba(Q), atol=1e-9)


@pytest.mark.parametrize("targets", [values[:, 0], values[:, :1], values])
def test_regression_agrees_with_scikit_learn_in_value_and_shape(targets):
    ours, theirs = (kind(4).fit(X, targets) for kind in (ks.KNNRegressor, KNeighborsRegressor))
    np.testing.assert_allclose(ours.predict(Q), theirs.predict(Q), strict=True)


@pytest.mark.parametrize("queries", [Q, None])
def test_kneighbors_agrees_with_scikit_learn(queries):
    ours, theirs = (kind(4).fit(X, y) for kind in (ks.KNNClassifier, KNeighborsClassifier))
    for found, expected in zip(
        ours.kneighbors(queries, 7), theirs.kneighbors(queries, 7), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-8)
    assert ours.kneighbors(queries, return_distance=False).shape[1] == 4
    with pytest.raises(ks.InputError, match="n_neighbors=201"):
        ours.kneighbors(queries, 201)


def test_the_largest_share_is_the_prediction_even_in_a_tie():
    model = ks.KNNClassifier(2).fit(X, y)
    shares = model.predict_proba(Q)
    assert np.isclose(shares.max(axis=1), 0.5).sum() > 10
    np.testing.assert_array_equal(model.classes_[shares.argmax(axis=1)], model.predict(Q))


@pytest.mark.parametrize("k", [7, "all"])
def test_a_dict_of_class_weights_scales_the_votes(k):
    plain = ks.KNNClassifier(k).fit(X, y).predict_proba(Q) * [3, 1, 0.25]
    weighted = ks.KNNClassifier(k, class_weight={"ant": 3, "cat": 0.25}).fit(X, y)
    np.testing.assert_allclose(weighted.predict_proba(Q), plain / plain.sum(axis=1, keepdims=True))


def test_random_ties_do_not_depend_on_batching():
    model = ks.KNNClassifier(2, tie_break="random", seed=3).fit(X, y)
    assert model.predict(Q).tolist() == [model.predict([row])[0] for row in Q]
    assert (model.predict(Q) != model.set_params(seed=4).fit(X, y).predict(Q)).any()


def test_a_pipeline_in_a_grid_search_scores_as_a_sweep_does():
    pipeline = make_pipeline(StandardScaler(), ks.KNNClassifier())
    search = GridSearchCV(pipeline, {"knnclassifier__k": [1, 4]}, cv=3).fit(X, y)
    swept = ks.sweep(X, y, k=[1, 4], scale="standard", cv=3, shuffle=False)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], swept.accuracy.mean("fold"))


def test_a_pickle_carries_a_registered_metric_to_a_new_process(monkeypatch):
    monkeypatch.setitem(METRICS, "first", Metric("first", "custom"))  # removed after the test
    ks.register_metric("first", lambda queries, rows: abs(queries[:, :1] - rows[:, 0]))
    model = ks.KNNClassifier(1, metric="first").fit(X, y)
    script = "import pickle, sys; m, Q = pickle.load(sys.stdin.buffer); print(*m.predict(Q))"
    child = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((model, Q)),
        capture_output=True,
        check=True,
    )
    assert child.stdout.decode().split() == y[abs(Q[:, :1] - X[:, 0]).argmin(axis=1)].tolist()


def test_dask_queries_are_answered_lazily_by_the_model_as_it_was(two_workers):
    model, reads = ks.KNNClassifier(3, pca=4).fit(X, y), []
    blocks = da.from_array(Q, chunks=((20, 0, 30), 4))
    watched = blocks.map_blocks(lambda block: reads.append(1) or block, meta=Q[:0])
    labels, shares = model.predict(watched), model.predict_proba(blocks)
    expected = model.predict(Q), model.predict_proba(Q)
    assert (reads, labels.chunks, shares.shape) == ([], ((20, 0, 30),), (50, 3))
    model.fit(X, y[::-1])
    np.testing.assert_array_equal(labels.compute(), expected[0], strict=True)
    np.testing.assert_array_equal(two_workers.compute(shares).result(), expected[1])


def test_a_table_is_matched_by_name_with_its_text_and_gaps():
    table = pd.DataFrame({"size": [1.0, 1.5, None, 9.0, 8.5], "colour": list("rrrbb")})
    model = ks.KNNClassifier(1).fit(table, ["small", "small", "middle", "big", "big"])
    new = pd.DataFrame({"colour": ["b", "r", "r"], "size": [8.0, 1.2, None]})
    assert model.predict(new).tolist() == ["big", "small", "middle"]
    assert model.feature_names_in_.tolist() == ["size", "colour"]
    with pytest.raises(ks.InputError, match="colour"):
        model.predict(new[["size"]])


def test_rows_are_prepared_once_for_many_small_predictions(monkeypatch):
    model, prepared, prepare = ks.KNNClassifier(pca=3).fit(X, y), [], Finder._index
    monkeypatch.setattr(Finder, "_index", lambda *args: prepared.append(1) or prepare(*args))
    for row in Q[:5]:
        model.predict([row])
    assert len(prepared) == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"k": [1, 2]}, "k="),
        ({"k": 500}, "Use k <= 200"),
        ({"metric": "cosine", "p": 1}, "p applies to no cell"),
        ({"train_size": 1}, "Use k <= 1"),
        ({"class_weight": {"dog": 2}}, "'dog'"),
        ({"class_weight": {"ant": 0}}, "above 0"),
    ],
)
def test_bad_parameters_are_refused_by_fit(parameters, message):
    with pytest.raises(ks.InputError, match=message):
        ks.KNNClassifier(**parameters).fit(X, y)

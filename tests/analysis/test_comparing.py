import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.datasets import make_classification, make_regression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from statsmodels.stats.contingency_tables import mcnemar

import knnsweep as ks
from tests.analysis.handmade import random_result, result_of

X, Y = make_classification(300, 6, flip_y=0.2, random_state=0)
ARRAYS = {"data": X[:200], "y": Y[:200], "test": (X[200:], Y[200:])}
ONE, MANY = {"k": 1}, {"k": 15}


def sweep(**options):
    return ks.sweep(X[:200], Y[:200], test=ARRAYS["test"], **{"k": [1, 15], **options})


def mcnemar_of_scikit_learn():
    models = [KNeighborsClassifier(k).fit(X[:200], Y[:200]) for k in (1, 15)]
    hits = [model.predict(X[200:]) == Y[200:] for model in models]
    return mcnemar(pd.crosstab(*hits).values, exact=True).pvalue


def test_folds_get_the_corrected_resampled_t_test():
    result = random_result(k=[1, 15], repeat=range(2), fold=range(5))
    differences = (result.accuracy.sel(ONE) - result.accuracy.sel(MANY)).values.ravel()
    t = stats.ttest_1samp(differences, 0).statistic * np.sqrt(0.1 / (0.1 + 100 / 400))
    outcome = ks.compare(result, ONE, MANY)
    assert outcome.difference == pytest.approx(differences.mean())
    assert outcome.p_value == pytest.approx(2 * stats.t.sf(abs(t), 9))
    assert ks.compare(result, ONE, ONE).p_value == 1


@pytest.mark.parametrize("kept", [True, False])
def test_a_test_set_gets_the_exact_mcnemar_test(kept):
    result = sweep(keep="predictions") if kept else sweep()
    outcome = ks.compare(result, ONE, MANY, **({} if kept else ARRAYS))
    assert outcome.p_value == pytest.approx(mcnemar_of_scikit_learn())
    assert "exact McNemar" in repr(outcome)


def test_a_cell_is_run_again_without_the_axes_that_do_not_apply_to_it():
    grid = {"k": 3, "metric": ["minkowski", "cosine"], "p": [1, 2]}
    cells = {"metric": "minkowski", "p": 1}, {"metric": "cosine", "p": 1}
    kept = ks.compare(sweep(**grid, keep="predictions"), *cells)
    assert ks.compare(sweep(**grid), *cells, **ARRAYS) == kept


def test_a_result_with_folds_can_be_compared_on_its_test_rows():
    outcome = ks.compare(sweep(cv=3), ONE, MANY, score="test_accuracy", **ARRAYS)
    assert outcome.p_value == pytest.approx(mcnemar_of_scikit_learn())


def test_two_results_on_the_same_splits_pair_up():
    one, many = (sweep(**cell, keep="predictions") for cell in (ONE, MANY))
    assert ks.compare(one, many).p_value == pytest.approx(mcnemar_of_scikit_learn())
    with pytest.raises(ks.InputError, match="do not pair up"):
        ks.compare(sweep(cv=3), sweep(cv=3, seed=1))
    with pytest.raises(ks.InputError, match="do not pair up"):
        ks.compare(sweep(cv=3), sweep(cv=3, repeats=2))


def test_repeats_do_not_count_the_same_test_rows_again():
    once, often = (sweep(repeats=n, keep="predictions") for n in (2, 6))
    assert "on 100 rows" in ks.compare(often, ONE, MANY).test
    assert ks.compare(often, ONE, MANY).p_value == pytest.approx(
        ks.compare(once, ONE, MANY).p_value
    )


def test_regression_on_a_test_set_pairs_the_squared_errors():
    X, y = make_regression(120, 3, noise=20, random_state=0)
    result = ks.sweep(X[:80], y[:80], test=(X[80:], y[80:]), k=[1, 15], keep="predictions")
    errors = [KNeighborsRegressor(k).fit(X[:80], y[:80]).predict(X[80:]) - y[80:] for k in (1, 15)]
    expected = stats.ttest_rel(*np.square(errors)).pvalue
    assert ks.compare(result, ONE, MANY).p_value == pytest.approx(expected)
    with pytest.raises(ks.InputError, match="but not r2"):
        ks.compare(result, ONE, MANY, score="r2")


def test_loaded_data_is_found_again():
    result = ks.sweep(ks.load("digits"), k=[1, 15], cv="loo")
    outcome = ks.compare(result, ONE, MANY)
    assert outcome.difference > 0 and "p is approximate" in repr(outcome)


def test_cells_are_never_run_again_on_the_wrong_data():
    result = sweep()
    with pytest.raises(ks.InputError, match="data="):
        ks.compare(result, ONE, MANY)
    with pytest.raises(ks.InputError, match="not what this result was swept on"):
        ks.compare(result, ONE, MANY, **ARRAYS | {"data": X[:200] * 2})
    other = ks.sweep(X[:200, :1], Y[:200], test=(X[200:, :1], Y[200:]), k=[1, 15])
    joined = xr.concat([result, other], "model")
    with pytest.raises(ks.InputError, match="joined"):
        ks.compare(joined, {"model": 0}, {"model": 1}, **ARRAYS)


def test_an_axis_left_out_takes_its_best_value_and_that_is_admitted():
    scores = [[[0.5, 0.6], [0.8, 0.7]], [[0.9, 0.6], [0.1, 0.2]]]
    result = result_of(scores, k=[1, np.inf], p=[1, 2], fold=[0, 1])
    outcome = ks.compare(result, ONE, {"k": "all"})
    assert (outcome.a, outcome.b) == ({"k": 1, "p": 2}, {"k": np.inf, "p": 1})
    assert "picked as the best" in repr(outcome)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ((ONE, {"k": 7}), "k=7 is not in this result, which has 1, 2"),
        ((ONE, {"pca": 7}), "not swept"),
        ((ONE, {"k": 2}), "missing or impossible"),
        ((ONE,), "two of its cells"),
    ],
)
def test_mistakes_are_explained(cells, message):
    with pytest.raises(ks.InputError, match=message):
        ks.compare(result_of([[0.5, 0.6], [0.5, np.nan]], k=[1, 2], fold=[0, 1]), *cells)


def test_one_fold_is_not_mistaken_for_a_test_set():
    with pytest.raises(ks.InputError, match="at least two"):
        ks.compare(random_result(k=[1, 15], fold=[0, 1]).sel(fold=0), ONE, MANY)


def test_rows_of_a_summary_name_cells():
    result = random_result(k=[1, 15], p=[1.0, 2.0], fold=range(5))
    table = ks.summary(result)
    outcome = ks.compare(result, table.iloc[0], table.iloc[-1])
    assert outcome.difference == pytest.approx(table.accuracy.max() - table.accuracy.min())


def test_a_score_that_leaves_nothing_to_pair_is_explained():
    with pytest.raises(ks.InputError, match="score='accuracy'"):
        ks.compare(sweep(inner_cv=3), ONE, MANY, score="inner_accuracy", **ARRAYS)
    with pytest.raises(ks.InputError, match="needs n_train and n_test"):
        ks.compare(sweep(cv=3)[["accuracy"]], ONE, MANY)


def test_a_row_counts_once_if_any_repeat_sampled_it():
    result = sweep(repeats=2, test_size=30, keep="predictions")
    n_scored = int(result.predictions.sel(ONE).notnull().any("repeat").sum())
    assert 30 < n_scored <= 60
    assert f"on {n_scored} rows" in ks.compare(result, ONE, MANY).test

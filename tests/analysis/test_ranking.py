import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.datasets import make_classification

import knnsweep as ks
from tests.analysis.handmade import random_result, result_of

FOLDS = [[0.90, 0.94, 0.92], [0.91, 0.92, 0.90], [0.80, 0.82, 0.81]]


@pytest.fixture
def folded():
    return result_of(FOLDS, k=[1, 5, 9], fold=range(3))


def notes(result, **options):
    return " ".join(ks.summary(result, **options).attrs["notes"])


def test_cells_come_best_first_with_the_standard_error_of_their_folds(folded):
    table = ks.summary(folded.sel(k=[9, 1, 5]))
    assert table.k.tolist() == [1, 5, 9]
    np.testing.assert_allclose(table.accuracy, [0.92, 0.91, 0.81])
    np.testing.assert_allclose(table.se, stats.sem(FOLDS, axis=1))
    assert table.near_best.tolist() == [True, True, False]


def test_repeats_of_the_same_folds_do_not_shrink_the_error(folded):
    repeated = xr.concat([folded] * 50, "repeat")
    assert 0.8 < ks.summary(repeated).se[0] / ks.summary(folded).se[0] <= 1


def test_a_test_set_gives_the_binomial_error_and_says_who_chose():
    result = result_of([0.9, 0.8], k=[1, 2], n_test=400)
    np.testing.assert_allclose(ks.summary(result).se, [0.015, 0.02])
    assert "chosen on test rows" in notes(result)


def test_repeats_on_a_test_set_add_their_spread():
    result = result_of([[0.85, 0.95]], k=[1], repeat=[0, 1], n_test=400)
    assert ks.summary(result).se[0] == pytest.approx(np.hypot(0.015, 0.05))


def test_an_error_is_ranked_from_the_lowest_and_no_standard_error_is_made_up():
    result = result_of([3.0, 1.0, 2.0], "rmse", k=[1, 2, 3])
    assert ks.best(result) == {"k": 2}
    assert ks.summary(result).se.isna().all()
    with pytest.raises(ks.InputError, match="cv=5"):
        ks.best(result, rule="one_se")


def test_one_se_takes_the_largest_k_and_then_the_fewest_components():
    means = np.array([[0.90, 0.90, 0.91], [0.70, 0.90, 0.905], [0.7, 0.7, 0.7]])
    scores = means[..., None] + [-0.02, 0.02]
    result = result_of(scores, k=[1, 5, np.inf], pca=[2, 8, np.inf], fold=[0, 1])
    assert ks.best(result) == {"k": 1, "pca": np.inf}
    assert ks.best(result, rule="one_se") == {"k": 5, "pca": 8}
    assert "The simplest of them is k=5, pca=8." in notes(result)
    assert result.sel(ks.best(result)).accuracy.dims == ("fold",)


def test_rounding_noise_does_not_choose_between_equal_cells():
    assert ks.best(result_of([0.3, 0.1 + 0.2], k=[1, 2])) == {"k": 1}


def test_a_cell_with_a_missing_fold_is_not_ranked_and_the_sweep_is_called_unfinished():
    result = result_of([[1.0, np.nan], [0.5, 0.6], [np.nan] * 2], k=[1, 2, 3], fold=[0, 1])
    result.status.loc[{"k": 3}] = "impossible"
    result.attrs["impossible"] = ["k=3 is too large."]
    assert ks.summary(result).k.tolist() == [2]
    assert "unfinished: 1 of 3 cells" in notes(result)
    assert "1 of 3 cells. k=3 is too large." in notes(result)
    with pytest.raises(ks.InputError, match="none can be ranked"):
        ks.best(result.sel(k=[1, 3]))


def test_an_axis_matters_by_what_its_worst_value_costs_after_retuning_the_others():
    result = result_of([[0.9, 0.1], [0.5, 0.89]], k=[1, 2], p=[1.0, 2.0])
    assert ks.summary(result).attrs["importance"] == pytest.approx({"k": 0.01, "p": 0.01})
    result = result_of([[0.9, 0.5], [0.89, 0.5]], k=[1, 2], p=[1.0, 2.0])
    assert "p 0.4, k 0.01 (within noise)" in notes(result)


def test_folds_choose_and_the_test_rows_only_report(folded):
    folded["test_accuracy"] = "k", [0.7, 0.8, 0.99]
    assert ks.summary(folded).test_accuracy.tolist() == [0.7, 0.8, 0.99]
    assert "took no part in the choice, it scores 0.7" in notes(folded)
    assert ks.best(folded, "test_accuracy") == {"k": 9}
    assert "chosen on test rows" in notes(folded, score="test_accuracy")


def test_the_test_score_of_a_real_sweep_has_its_binomial_error():
    X, y = make_classification(200, 5, flip_y=0.3, random_state=0)
    result = ks.sweep(X[:150], y[:150], test=(X[150:], y[150:]), cv=3, k=[1, 9])
    table = ks.summary(result, "test_accuracy")
    np.testing.assert_allclose(table.se**2, table.test_accuracy * (1 - table.test_accuracy) / 50)


def test_the_nested_estimate_and_the_sweeps_own_notes_are_shown_with_the_rows(folded):
    folded["nested_accuracy"] = "fold", [0.5, 0.6, 0.7]
    folded.attrs["notes"] = ["Feature <b> dominates."]
    table = ks.summary(folded).head(2)
    for words in ("optimistic", "is 0.6 ± 0.058", "Feature <b> dominates."):
        assert words in repr(table)
    assert "Feature &lt;b&gt; dominates." in table._repr_html_()


@pytest.mark.parametrize("dim", ["model", pd.Index(["old", "new"], name="model")])
def test_joined_results_are_ranked_across_the_new_dimension(folded, dim):
    folded["nested_accuracy"] = "fold", [0.5, 0.6, 0.7]
    joined = xr.concat([folded, folded.assign(accuracy=folded.accuracy + 0.01)], dim)
    assert float(joined.sel(ks.best(joined)).accuracy.mean()) == pytest.approx(0.93)
    assert len(ks.summary(joined)) == 6
    assert "in the sweep with model=" in notes(joined)


def test_a_single_cell_has_a_summary_and_no_choice(folded):
    assert ks.best(folded.sel(k=5), rule="one_se") == {}
    assert ks.summary(folded.sel(k=5)).accuracy.tolist() == pytest.approx([0.91])
    assert ks.summary(folded.sel(k=5, fold=0)).accuracy.tolist() == [0.91]


def test_every_row_holds_the_score_of_its_own_coordinates():
    result = random_result(weights=["uniform", "inverse"], fold=range(3), k=range(1, 8), p=[2, 1])
    table = ks.summary(result.chunk()).set_index(["weights", "k", "p"])
    expected = result.accuracy.mean("fold").to_series().sort_values(ascending=False)
    pd.testing.assert_series_equal(table.accuracy, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: ks.summary(result, "acuracy"), "Did you mean 'accuracy'"),
        (lambda result: ks.summary(result.accuracy), "not a DataArray"),
        (lambda result: ks.summary(xr.Dataset()), "holds no score"),
        (lambda result: ks.best(result, rule="1se"), "best, one_se"),
    ],
)
def test_mistakes_are_explained(folded, call, message):
    with pytest.raises(ks.InputError, match=message):
        call(folded)


def test_a_mean_over_folds_is_not_given_the_standard_error_of_one_fold():
    result = ks.sweep(*make_classification(60, 5, random_state=0), k=[1, 5])
    with xr.set_options(keep_attrs=True):
        averaged = result.mean("fold")
    assert ks.summary(averaged).se.isna().all()
    assert "The folds were reduced" in notes(averaged)
    assert ks.summary(result.isel(fold=0)).se.notna().all()


def test_an_axis_with_one_scored_value_is_not_said_to_be_harmless():
    result = result_of([[0.9, 0.5], [np.nan, np.nan]], k=[1, 2], p=[1.0, 2.0])
    assert list(ks.summary(result).attrs["importance"]) == ["p"]


def test_a_variable_that_is_no_score_is_not_said_to_be_absent(folded):
    with pytest.raises(ks.InputError, match=r"Read it as result\['n_test'\]"):
        ks.summary(folded, "n_test")

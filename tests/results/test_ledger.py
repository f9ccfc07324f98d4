import tracemalloc

import numpy as np
import pytest
import xarray as xr

from knnsweep.results.ledger import Ledger
from knnsweep.results.memory import result_bytes
from tests.alone import run_alone
from tests.results.scripted import (
    CLASSES,
    TRUTH,
    answers,
    finish,
    job,
    jobs,
    queries,
    sweep_of,
    undisturbed,
)

KEEP = ("confusion", "predictions")


def test_every_cell_lands_under_its_own_labels():
    axes = {"tie_break": ["random", "nearest"], "p": [3, 1], "k": [4, 2, 7], "pca": [None, 2]}
    evaluation = {"cv": 2, "repeats": 2}
    result = undisturbed(evaluation, **axes)
    assert result.accuracy.dims == ("k", "tie_break", "p", "pca", "repeat", "fold")
    for cell in result.accuracy.stack(cell=result.accuracy.dims)[::5]:
        at = {name: cell[name].item() for name in result.accuracy.dims}
        alone, _ = sweep_of(evaluation, **{name: at[name] for name in axes})
        holdout = alone.holdouts[2 * at["repeat"] + at["fold"]]
        rows = queries(alone, holdout)
        said = answers(alone.recipes[0], holdout, alone.ballots[0], at["k"])[rows]
        assert cell == np.mean(said == TRUTH["train"][rows])


def test_single_values_are_scalar_coordinates():
    result = undisturbed(k=3, p=1)
    assert not result.sizes
    assert (result.k, result.p, result.status, result.n_test) == (3, 1, "done", 10)


def test_side_variables_have_only_the_dimensions_they_depend_on():
    result = undisturbed({"cv": 3, "test": True}, train_size=[4, 8], pca=[None, 2, 1], p=[1, 2])
    assert result.test_accuracy.dims == ("k", "train_size", "pca", "p")
    assert (result.n_test.values.tolist(), result.test_n_test.item()) == ([8, 8, 8], 10)
    assert result.n_train.dims == ("train_size", "fold")
    assert result.seconds.dims == ("train_size", "pca", "p", "fold")
    assert result.singular_values.dims == ("train_size", "fold", "component")
    assert result.singular_values.sel(train_size=8, fold=2).values.tolist() == [26, 25]


@pytest.mark.parametrize("halvings", [1, 5])
def test_the_cut_of_the_queries_changes_nothing(halvings):
    evaluation = {"cv": 2, "test": True, "keep": KEEP}
    ledger = Ledger(*sweep_of(evaluation))
    for arguments in reversed(jobs(ledger, halvings)):
        ledger.add(job(ledger.cells, *arguments))
    assert not ledger.missing()
    xr.testing.assert_identical(ledger.dataset(), undisturbed(evaluation))


def test_repeated_and_nested_ranges_count_once():
    ledger = Ledger(*sweep_of())
    for level, index in [(2, 1), (2, 1), (3, 2), (1, 0), (0, 0)]:
        ledger.add(job(ledger.cells, 0, level, index))
    assert list(ledger.missing()) == [(1, 1), (2, 0)]
    xr.testing.assert_identical(finish(ledger), undisturbed())


def test_an_unfinished_search_is_missing_unless_provisional_scores_are_asked_for():
    ledger = Ledger(*sweep_of({"keep": KEEP}))
    assert (ledger.dataset().status == "missing").all()
    half = job(ledger.cells, 0, 1, 0)
    ledger.add(half)
    assert ledger.dataset().accuracy.isnull().all()
    assert (ledger.dataset().predictions == "").all()
    provisional = ledger.dataset(provisional=True)
    assert (provisional.status == "missing").all()
    np.testing.assert_array_equal(provisional.accuracy, half.sums["hits"].ravel() / 5)


def test_a_cell_is_missing_until_its_test_score_is_in():
    ledger = Ledger(*sweep_of({"cv": 2, "test": True}))
    for search in (0, 1):
        ledger.add(job(ledger.cells, search))
    assert (ledger.dataset().status == "missing").all()
    assert (finish(ledger).status == "done").all()


def test_impossible_and_failed_cells_are_nan_with_their_reasons():
    ledger = Ledger(*sweep_of(k=[1, 30], pca=[2, 3, 9]))
    assert ledger.missing()[0, 0].tolist() == [0, 1]
    failed = job(ledger.cells, 1, 1, 0)
    failed.failures = {1: "No answer."}
    ledger.add(failed)
    result = finish(ledger)
    assert (result.status == "done").values.tolist() == [[True, False, False], [False] * 3]
    xr.testing.assert_equal(result.accuracy.isnull(), result.status == "impossible")
    assert ledger.failures == ["No answer."]
    assert len(result.attrs["impossible"]) == 3


def test_predictions_and_confusion_agree_with_the_scores():
    result = undisturbed({"cv": 3, "test": True, "repeats": 2, "keep": KEEP})
    assert result.predictions.dims == ("k", "repeat", "row")
    assert result.true.values.tolist() == list(CLASSES)
    right = (result.predictions == result.truth).mean("row")
    xr.testing.assert_allclose(right, result.accuracy.mean("fold"))
    right = (result.test_predictions == result.test_truth).mean("test_row")
    xr.testing.assert_allclose(right, result.test_accuracy)
    confused = ((result.truth == "ant") & (result.predictions == "cat")).sum("row")
    counted = result.confusion.sel(true="ant", predicted="cat", drop=True).sum("fold")
    xr.testing.assert_equal(confused.transpose(*counted.dims), counted)


def test_the_nested_score_is_the_outer_score_of_the_inner_winner():
    ledger = Ledger(*sweep_of({"cv": 3, "inner_cv": 2}, k=[1, 2, 3, 4, 12]))
    for search in range(8):
        ledger.add(job(ledger.cells, search))
    assert ledger.dataset().nested_accuracy.isnull().values.tolist() == [False, False, True]
    result = finish(ledger)
    inner = [job(ledger.cells, search).sums["hits"].ravel()[:4] / 8 for search in (4, 5)]
    np.testing.assert_array_equal(result.inner_accuracy.sel(fold=1), [*np.mean(inner, 0), np.nan])
    chosen = result.accuracy.sel(k=result.inner_accuracy.idxmax("k"))
    np.testing.assert_array_equal(result.nested_accuracy, chosen)


def estimate_and_peak(keep):
    cells, provenance = sweep_of({"cv": 2, "keep": keep}, k=range(1, 13), p=range(1, 401))
    estimate, template = result_bytes(cells), job(cells, 0)
    assert "possible" not in vars(cells)
    undisturbed({"keep": keep})  # Imports what a first Dataset needs.
    tracemalloc.start()
    ledger = Ledger(cells, provenance)
    for search in range(800):
        template.searches = np.array([search])
        ledger.add(template)
    ledger.dataset()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return estimate, peak


def test_the_memory_estimate_bounds_the_peak():
    keeps = [(), ("confusion",), ("predictions",)]
    for keep, (estimate, peak) in zip(keeps, run_alone(estimate_and_peak, keeps), strict=True):
        assert estimate / 4 < peak < estimate, keep

"""Stores under real sweeps."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.model_selection import ShuffleSplit

import knnsweep as ks
from benchmarks.faults import VICTIMS, survive
from knnsweep.results.ledger import Ledger
from knnsweep.results.saving import SavingLedger

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(90, 5))
CLASSES = X[:, :3].argmax(axis=1)
TARGETS = X[:, :2] + GENERATOR.normal(size=(90, 2))
WORDS = np.array(["élan", "=1+1", "nan"])[CLASSES]
GAPPY = pd.DataFrame(np.where(GENERATOR.random(X.shape) < 0.02, np.nan, X))
BOTH = ["confusion", "predictions"]


@pytest.fixture
def added(monkeypatch):
    """The totals that reach any ledger."""
    seen, add = [], Ledger.add
    monkeypatch.setattr(Ledger, "add", lambda self, it: (seen.append(it), add(self, it)))
    return seen


def assert_same(first, second):
    first, second = first.drop_vars("seconds"), second.drop_vars("seconds")
    xr.testing.assert_allclose(first, second, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    ("arrays", "settings"),
    [
        ((X, WORDS), {"cv": 3, "test": (X[:20] + 0.1, WORDS[:20]), "test_size": 9, "keep": BOTH}),
        ((X, CLASSES > 0), {"cv": "loo", "keep": BOTH, "scores": ["f1_macro", "log_loss"]}),
        ((X, CLASSES), {"cv": "loo", "groups": np.tile(list("abc"), 30), "per_class": [4, None]}),
        ((X, CLASSES), {"cv": ShuffleSplit(2, random_state=0), "keep": BOTH}),
        ((X, CLASSES), {"cv": 2, "inner_cv": 2, "repeats": 2, "search": ["exact", "lsh"]}),
        ((X, TARGETS), {"cv": 2, "pca": [None, 2], "train_size": [20, 30], "keep": "predictions"}),
        ((GAPPY, CLASSES), {"cv": 2, "missing": "drop", "keep": "predictions"}),
    ],
)
def test_a_sweep_assembled_from_a_store_equals_one_without(tmp_path, added, arrays, settings):
    for k in (3, [1, 2]):
        ks.sweep(*arrays, k=k, store=tmp_path, **settings)
    added.clear()
    assembled = ks.sweep(*arrays, k=[1, 2, 3], store=tmp_path, **settings)
    assert not added
    assert_same(assembled, ks.sweep(*arrays, k=[1, 2, 3], **settings))
    xr.testing.assert_identical(ks.open_results(tmp_path), assembled)
    xr.testing.assert_identical(xr.open_zarr(tmp_path).load(), assembled)


def test_more_repeats_and_widths_compute_only_what_is_new(tmp_path, added):
    ks.sweep(X, CLASSES, pca=[2], cv=2, store=tmp_path)
    added.clear()
    wider = ks.sweep(X, CLASSES, pca=[2, 4], cv=2, repeats=2, store=tmp_path)
    assert len({search for totals in added for search in totals.searches}) == 8 - 2
    assert_same(wider, ks.sweep(X, CLASSES, pca=[2, 4], cv=2, repeats=2))


def test_a_sweep_stopped_on_threads_resumes_on_two_workers(tmp_path, added, two_workers):
    rows = np.random.default_rng(1).normal(size=(2000, 8))
    arrays, settings = (rows, rows[:, :3].argmax(axis=1)), {"p": 1.5, "cv": "loo", "keep": BOTH}
    add = SavingLedger.add

    def add_then_stop(self, totals):
        add(self, totals)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SavingLedger, "add", add_then_stop)
        patch.setattr("knnsweep.planning.jobs.LONGEST_JOB_SECONDS", 1e-3)
        ks.sweep(*arrays, store=tmp_path, **settings)
    assert (ks.open_results(tmp_path).status == "missing").all()
    resumed = ks.sweep(*arrays, store=tmp_path, client=two_workers, **settings)
    assert sum(totals.sums["n_test"].item() for totals in added) == 2000
    assert_same(resumed, ks.sweep(*arrays, **settings))


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"data": np.nextafter(X, 9)}, "other data"),
        ({"y": CLASSES + 1}, "other data"),
        ({"seed": 1}, "seed=0"),
        ({"cv": ShuffleSplit(2, random_state=1)}, "other labels, groups or folds"),
    ],
)
def test_a_real_difference_is_refused(tmp_path, other, named):
    arguments = {"data": X, "y": CLASSES, "cv": ShuffleSplit(2, random_state=0), "store": tmp_path}
    ks.sweep(**arguments)
    with pytest.raises(ks.InputError, match=named):
        ks.sweep(**arguments | other)


@pytest.mark.slow
def test_killing_any_process_changes_no_result(tmp_path):
    counts = survive(tmp_path, kills=len(VICTIMS), rows=40_000, seed=0)
    assert [counts[f"kills of the {victim}"] for victim in VICTIMS] == [1] * len(VICTIMS)
    assert counts["stores checked part-way"] >= 1

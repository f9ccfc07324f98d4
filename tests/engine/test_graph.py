"""The tasks of large fits and of shards, counted as they run."""

from itertools import pairwise

import dask
import numpy as np
import pytest
import xarray as xr

import knnsweep as ks
from knnsweep.engine.runner import LocalRunner
from knnsweep.method import spaces, splits
from knnsweep.method.search.finder import Finder
from knnsweep.method.steps.pca import PCA
from knnsweep.method.steps.scaling import Scale
from knnsweep.planning import jobs, waves
from knnsweep.results.saving import SavingLedger

rng = np.random.default_rng(0)
X, y = rng.normal(size=(600, 8)) * np.arange(1, 9) + 1e3, rng.integers(3, size=600)
TEST = X[:40] + rng.normal(size=(40, 8)), y[:40]
FITTED = {"k": [1, 4], "scale": "standard", "pca": [2, 5], "metric": ["euclidean", "cosine"]}


@pytest.fixture
def short_segments(monkeypatch):
    """600 rows are then fitted as millions are: in 75 segments, and a tree of merges."""
    monkeypatch.setattr(spaces, "tile_rows", lambda _: 4)
    monkeypatch.setattr(spaces, "TILES_PER_SEGMENT", 2)
    monkeypatch.setattr(splits, "_STRETCH", 50)


@pytest.mark.parametrize("wave_tasks", [waves.WAVE_TASKS, 1])
def test_the_graphs_hold_the_planned_tasks_and_no_fit_twice(
    wave_tasks, short_segments, count_calls, monkeypatch
):
    expected = ks.sweep(X, y, cv=2, **FITTED)
    monkeypatch.setattr(waves, "WAVE_TASKS", wave_tasks)
    monkeypatch.setattr(waves, "_TASKS_PER_THREAD", 1)
    monkeypatch.setattr(jobs, "LONGEST_JOB_SECONDS", 1e-4)
    graphs, fitted = count_calls(LocalRunner, "run"), count_calls(PCA, "finish")
    planned, found = (call(X, y, cv=2, chunks=30, **FITTED) for call in (ks.plan, ks.sweep))
    sizes = [len(graph) for _, graph, *_ in graphs]
    assert (sum(sizes), max(sizes)) == (planned.tasks, planned.tasks_at_once)
    assert (len(sizes) > 1) == (wave_tasks == 1)
    assert planned.shards > spaces.FAN_IN
    assert len(fitted) == 2
    xr.testing.assert_equal(found.accuracy, expected.accuracy)


def test_a_large_fit_has_the_same_bits_in_one_task_and_in_many(short_segments, monkeypatch):
    def spectrum(threads, chunks):
        with dask.config.set(num_workers=threads):
            result = ks.sweep(X, y, cv=2, train_size=[0.9, 1.0], chunks=chunks, **FITTED)
        return result[["accuracy", "singular_values"]]

    expected = spectrum(1, None)
    xr.testing.assert_equal(spectrum(3, 70), expected)
    monkeypatch.setattr("knnsweep.planning.fits.count_segments", lambda *_: 1)
    xr.testing.assert_equal(spectrum(2, None), expected)


def test_a_jobs_shards_run_together_so_that_it_is_saved_early(count_calls, monkeypatch, one_thread):
    monkeypatch.setattr(jobs, "LONGEST_JOB_SECONDS", 1e-4)
    searched = count_calls(Finder, "nearest")
    ks.sweep(X, y, test=TEST, chunks=60, metric=["euclidean", "cosine", "correlation"])
    order = [finder.batch.measure.metric.name for finder, *_ in searched]
    assert len(order) >= 30
    assert sum(a != b for a, b in pairwise(order)) == 2


@pytest.mark.parametrize("damaged", [False, True])
def test_a_resumed_sweep_repeats_no_long_fit(
    short_segments, one_thread, count_calls, monkeypatch, tmp_path, damaged
):
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.01, np.nan, X)
    settings = FITTED | {"n_features": 6, "missing": "mean", "test": TEST}
    expected, store = ks.sweep(gappy, y, **settings), tmp_path / "result.zarr"

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SavingLedger, "add", interrupt)
        ks.sweep(gappy, y, **settings, store=store)
    saved = list(store.glob("_knnsweep/fits/*"))
    assert len(saved) == 4
    for path in saved if damaged else ():
        path.write_bytes(path.read_bytes()[:100])
    fits = count_calls(Scale, "finish"), count_calls(PCA, "finish")
    resumed = ks.sweep(gappy, y, **settings, store=store)
    assert [len(calls) for calls in fits] == [damaged, damaged]
    xr.testing.assert_equal(resumed.drop_vars("seconds"), expected.drop_vars("seconds"))
    assert not list(store.glob("_knnsweep/fits/*"))

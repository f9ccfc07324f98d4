import errno
import json
import os
import random
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from knnsweep.axes.metrics import METRICS, Metric
from knnsweep.errors import InputError, KnnsweepError, SweepWarning
from knnsweep.results import saving
from knnsweep.results.grid_totals import GridTotals
from knnsweep.results.store import check_target, open_results, recording
from tests.results.scripted import finish, job, jobs, sweep_of, undisturbed

EVERYTHING = {
    "cv": 2,
    "test": True,
    "inner_cv": 2,
    "scores": ("accuracy", "balanced_accuracy"),
    "keep": ("confusion", "predictions"),
}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "result.zarr"


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(saving, "SAVE_SECONDS", 0.01)


def run(store, evaluation=None, halvings=0, most=None, **axes):
    """The result, and the jobs that were missing at the start."""
    with recording(store, *sweep_of(evaluation, **axes)) as ledger:
        missing = jobs(ledger, halvings)
        for arguments in missing[:most]:
            ledger.add(job(ledger.cells, *arguments))
        return ledger.dataset(), missing


def parts(store):
    return sorted((store / "_knnsweep" / "parts").glob("*"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_both_ways_of_opening_give_what_the_sweep_returned(store):
    axes = {"pca": [1, None], "k": [3, 30, 1], "include_ties": [True, False], "scale": "minmax"}
    result, _ = run(store, EVERYTHING, **axes)
    xr.testing.assert_identical(result, undisturbed(EVERYTHING, **axes))
    xr.testing.assert_identical(open_results(store), result)
    xr.testing.assert_identical(xr.open_zarr(store).load(), result)
    assert run(store, EVERYTHING, **axes)[1] == []


@pytest.mark.parametrize(("first", "then"), [(3, 0), (1, 2)])
def test_a_resumed_sweep_may_cut_its_queries_differently(store, first, then):
    stopped, all_jobs = run(store, EVERYTHING, halvings=first, most=10)
    assert "missing" in stopped.status
    xr.testing.assert_identical(open_results(store), stopped)
    result, _ = run(store, EVERYTHING, halvings=then)
    xr.testing.assert_identical(result, undisturbed(EVERYTHING))
    xr.testing.assert_identical(open_results(store), result)
    assert len(all_jobs) == 7 * 2**first
    assert len(parts(store)) == 1


def test_a_resumed_sweep_repeats_no_query(store):
    run(store, halvings=2, most=3)
    assert run(store, most=0)[1] == [(0, 2, 3)]
    result, missing = run(store, k=[3, 1])
    assert missing == [(0, 2, 3)]
    xr.testing.assert_identical(result, undisturbed(k=[3, 1]))


@pytest.mark.parametrize(
    ("evaluation", "axes", "n_rerun"),
    [
        ({}, {"p": [1, 2]}, 2),
        ({}, {"metric": "euclidean", "k": [3, 1]}, 0),
        ({}, {"train_size": [0.5, 1.0], "pca": [None, 2]}, 6),
        ({}, {"train_size": [1]}, 2),
        ({"repeats": 3}, {}, 4),
        ({}, {"k": [2, 3, 4]}, 2),
        ({}, {"k": [2, 3, 400]}, 0),
        ({}, {"weights": ["uniform", "inverse"]}, 2),
        ({"scores": ("balanced_accuracy",)}, {}, 2),
        ({"keep": ("predictions",)}, {}, 2),
    ],
)
def test_another_grid_reruns_only_searches_with_a_missing_cell(store, evaluation, axes, n_rerun):
    evaluation = {"cv": 2} | evaluation
    run(store, {"cv": 2})
    result, missing = run(store, evaluation, **axes)
    assert len(missing) == n_rerun
    xr.testing.assert_identical(result, undisturbed(evaluation, **axes))
    assert run(store, {"cv": 2})[1] == []


def test_one_search_is_pieced_together_from_several_sweeps(store):
    run(store, EVERYTHING, k=[4, 1], pca=[1, 2])
    run(store, EVERYTHING, k=2, pca=[1, 2])
    result, missing = run(store, EVERYTHING, k=[1, 2, 4], pca=2)
    assert missing == []
    whole = undisturbed(EVERYTHING, k=[1, 2, 4], pca=[1, 2])
    xr.testing.assert_identical(open_results(store), whole)
    chosen = ["nested_accuracy", "nested_balanced_accuracy"]
    xr.testing.assert_equal(result.drop_vars(chosen), whole.sel(pca=2).drop_vars(chosen))


@pytest.mark.parametrize("seed", range(3))
def test_any_history_of_sweeps_and_stops_gives_undisturbed_cells(store, seed):
    draw, finished = random.Random(seed), []

    def some(*values):
        return tuple(draw.sample(values, draw.randint(1, 2)))

    for _ in range(5):
        scores = some("accuracy", "balanced_accuracy")
        evaluation = {"cv": 2, "repeats": draw.randint(1, 2), "scores": scores}
        evaluation["keep"] = some("confusion", "predictions")
        axes = {"k": some(1, 2, 13), "p": some(1, 2), "tie_break": some("nearest", "random")}
        most = draw.choice([None, None, 3, 7])
        run(store, evaluation, draw.randint(0, 2), most, **axes)
        finished += [(evaluation, axes)] * (most is None)
    assert finished
    for evaluation, axes in finished:
        result, missing = run(store, evaluation, **axes)
        assert missing == []
        xr.testing.assert_identical(result, undisturbed(evaluation, **axes))


def test_a_statistic_that_came_unasked_never_replaces_one_that_was_kept(store):
    other = {"scores": ("balanced_accuracy",)}
    first, _ = run(store, {"scores": ("accuracy", "balanced_accuracy")})
    run(store, other, p=[2, 3])
    # Parts are read in the order of their names, so put the second one last.
    second = max(parts(store), key=lambda path: path.stat().st_mtime_ns)
    second.rename(second.with_stem(second.stem.partition("-")[0] + "-z"))
    xr.testing.assert_equal(run(store)[0].accuracy, first.accuracy)


def test_an_unfinished_wider_sweep_hides_no_earlier_cell(store):
    first, _ = run(store)
    run(store, {"scores": ("balanced_accuracy", "accuracy")}, halvings=1, most=1, k=[1, 2, 3, 4])
    stored = open_results(store)
    xr.testing.assert_equal(stored.accuracy.sel(k=[1, 2, 3]), first.accuracy)
    assert stored.balanced_accuracy.isnull().all()
    assert (stored.status == "missing").all()


def test_the_view_spans_all_sweeps_and_marks_what_none_asked_for(store):
    run(store, k=[3, 1])
    second, _ = run(store, k=[2], p=[1])
    view = xr.open_zarr(store).load()
    assert (view.k.values.tolist(), view.p.values.tolist()) == ([1, 2, 3], [1, 2])
    assert (view.status == "done").values.tolist() == [[0, 1], [1, 0], [0, 1]]
    assert view.accuracy.sel(k=2, p=1) == second.accuracy.item()
    assert "none of them asked" in view.attrs["notes"][0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"train_size": [0.5, 1.0]}, {"train_size": [4, 8]}),
        ({"p": range(1, 2000)}, {"k": range(1, 2000)}),
    ],
)
def test_sweeps_that_cannot_share_a_grid_are_all_kept(store, first, second):
    _, before = run(store, most=2, **first)
    result, _ = run(store, **second)
    xr.testing.assert_equal(open_results(store).accuracy, result.accuracy)
    assert "1 earlier sweep" in open_results(store).attrs["notes"][0]
    assert run(store, most=0, **first)[1] == before[2:]


def test_a_failed_fit_is_remembered(store):
    with recording(store, *sweep_of()) as ledger:
        failed = job(ledger.cells, 0, 1, 0)
        failed.failures = {0: "No answer."}
        ledger.add(failed)
    result, missing = run(store)
    assert missing == []
    assert (result.status == "impossible").all()
    assert open_results(store).attrs["impossible"] == ["No answer."]


def test_a_store_opens_where_its_metric_is_not_registered(store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(METRICS, "mine", Metric("mine", "custom"))
        result, _ = run(store, metric=["mine", "cosine"])
    xr.testing.assert_identical(open_results(store), result)


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"evaluation": {"cv": 2, "seed": 1}, "splits": "new"}, r"seed=0 \(this one has 1\)"),
        ({"evaluation": {"cv": 3}, "splits": "new"}, r"cv=2 \(this one has 3\)"),
        ({"evaluation": {"cv": 2}, "fingerprint": "new"}, "other data"),
        ({"evaluation": {"cv": 2}, "splits": "new"}, "other labels, groups or folds"),
    ],
)
def test_a_sweep_that_cannot_be_mixed_in_is_refused_untouched(store, other, named):
    run(store, {"cv": 2})
    before = contents(store)
    with pytest.raises(InputError, match=named):
        run(store, **other)
    assert contents(store) == before


@pytest.mark.parametrize("kind", ["file", "folder", "zarr"])
def test_a_path_that_holds_something_else_is_left_alone(tmp_path, store, kind):
    if kind == "zarr":
        undisturbed().to_zarr(store, zarr_format=2)
    else:
        path = store / "thesis.txt" if kind == "folder" else store
        path.parent.mkdir(exist_ok=True)
        path.write_text("precious")
    before = contents(tmp_path)
    for attempt in (check_target, run):
        with pytest.raises(InputError, match="left alone"):
            attempt(store)
    with pytest.raises(InputError, match="no knnsweep result store"):
        open_results(store)
    assert contents(tmp_path) == before


def test_checking_a_free_path_writes_nothing(tmp_path, store):
    check_target(store)
    check_target(tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="path or a URL"):
        check_target(True)


def test_a_new_view_removes_its_own_old_files_and_no_others(tmp_path, store):
    run(store, train_size=[0.5], weights=["inverse"])
    mine = [store / "notes.txt", store / "weights" / "notes.txt", tmp_path / "0"]
    for path in mine:
        path.write_text("precious")
    with (store / "_knnsweep" / "view.txt").open("a") as manifest:
        manifest.write("\n../0\nnotes.txt")
    run(store, train_size=[4])
    assert all(path.read_text() == "precious" for path in mine)
    assert os.listdir(store / "weights") == ["notes.txt"]


def test_a_newer_format_is_refused(store):
    run(store)
    path = store / "_knnsweep" / "identity.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    for attempt in (check_target, open_results):
        with pytest.raises(InputError, match="format version 2"):
            attempt(store)


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("damage", ["truncated", "flipped", "pickled"])
def test_a_damaged_part_is_computed_again_and_never_unpickled(tmp_path, store, damage):
    result, _ = run(store)
    (part,) = parts(store)
    content, tripped = part.read_bytes(), tmp_path / "tripped"
    if damage == "pickled":
        np.savez(part, header=np.array([Tripwire(tripped)]))
    else:
        part.write_bytes(
            content[:-40] if damage == "truncated" else content.replace(b"nea", b"Nea")
        )
    assert (open_results(store).status == "missing").all()
    assert "1 damaged" in open_results(store).attrs["notes"][0]
    with pytest.warns(SweepWarning, match="damaged"):
        run(store)
    xr.testing.assert_identical(open_results(store), result)
    assert not tripped.exists()


def test_work_is_saved_and_readable_while_no_more_arrives(store, eager, monkeypatch):
    monkeypatch.setattr(saving, "VIEW_SECONDS", 0)
    monkeypatch.setattr(saving, "_WRITING_SHARE", 1)
    with recording(store, *sweep_of(p=[1, 2])) as ledger:
        until((store / ".zmetadata").exists)
        ledger.add(job(ledger.cells, 1))
        until(lambda: "done" in xr.open_zarr(store).status.values)
        xr.testing.assert_identical(open_results(store), ledger.dataset())


def test_many_saves_leave_few_files(store):
    most = 0
    with recording(store, *sweep_of(p=range(1, 65))) as ledger:
        for arguments in jobs(ledger, 1):
            ledger.add(job(ledger.cells, *arguments))
            ledger.save()
            most = max(most, len(parts(store)))
        xr.testing.assert_identical(open_results(store), undisturbed(p=range(1, 65)))
    assert 1 < most <= 6
    assert len(parts(store)) == 1


def test_an_interrupt_in_the_middle_of_an_addition_saves_only_whole_ones(store, monkeypatch):
    def interrupt(self, name, shape):
        monkeypatch.undo()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), recording(store, *sweep_of(p=[1, 2])) as ledger:
        ledger.add(job(ledger.cells, 0, 1, 0))
        ledger.save()
        ledger.add(job(ledger.cells, 1))
        monkeypatch.setattr(GridTotals, "widened", interrupt)
        ledger.add(job(ledger.cells, 0, 1, 1))
    assert xr.open_zarr(store).status.values[0].tolist() == ["missing", "done"]
    result, missing = run(store, p=[1, 2])
    assert missing == [(0, 1, 1)]
    xr.testing.assert_identical(result, undisturbed(p=[1, 2]))


def test_a_full_disk_stops_the_sweep_and_the_store_resumes(store, eager, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(store, most=1, p=[1, 2, 3])
    with pytest.raises(KnnsweepError, match=r"Cannot write to .*result.zarr: No space left"):  # noqa: SIM117
        with recording(store, *sweep_of(p=[1, 2, 3])) as ledger:
            monkeypatch.setattr(os, "fsync", full)
            until(lambda: ledger.add(job(ledger.cells, 1)))
    monkeypatch.undo()
    assert not list((store / "_knnsweep" / "scratch").iterdir())
    result, missing = run(store, p=[1, 2, 3])
    assert len(missing) == 2
    xr.testing.assert_identical(result, undisturbed(p=[1, 2, 3]))


def run_together(store, *grids):
    """The results of sweeps that start at once, or their errors."""
    outcomes, start = {}, threading.Barrier(len(grids))

    def work(number, grid):
        start.wait()
        try:
            with recording(store, *sweep_of(**grid)) as ledger:
                for arguments in jobs(ledger, number + 1):
                    ledger.add(job(ledger.cells, *arguments))
                    time.sleep(0.003)
                outcomes[number] = finish(ledger)
        except InputError as error:
            outcomes[number] = error

    threads = [threading.Thread(target=work, args=item) for item in enumerate(grids)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [outcomes[number] for number in range(len(grids))]


def check_runs_at_once(store):
    grids = [{"p": [1, 2, 3]}, {"p": [1, 2, 3]}, {"p": [3, 4]}]
    for result, grid in zip(run_together(store, *grids), grids, strict=True):
        xr.testing.assert_identical(result, undisturbed(**grid))
    whole = undisturbed(p=[1, 2, 3, 4])
    xr.testing.assert_identical(open_results(store), whole)
    return whole


def test_runs_at_once_all_end_up_in_the_store(store, eager):
    whole = check_runs_at_once(store)
    xr.testing.assert_identical(xr.open_zarr(store).load(), whole)


@pytest.mark.slow
def test_runs_at_once_share_a_store_on_s3(s3, eager):
    store = f"{s3.url}/result.zarr"
    whole = check_runs_at_once(store)
    s3.files.get(store, "copy.zarr", recursive=True)
    xr.testing.assert_identical(xr.open_zarr("copy.zarr").load(), whole)
    assert run(store, p=[4, 1])[1] == []
    assert not any(s3.secret.encode() in it for it in contents(Path("copy.zarr")).values())
    for foreign in (f"{store}/.zgroup", s3.url):
        with pytest.raises(InputError, match="left alone"):
            check_target(foreign)
    for address in (f"s3://tester:{s3.secret}@bucket/new.zarr", "s3://absent/new.zarr"):
        with pytest.raises(KnnsweepError, match="Cannot") as refusal:
            run(address)
        assert s3.secret not in str(refusal.value)


def test_of_two_first_runs_on_different_data_one_is_refused(store):
    outcomes = run_together(store, {"fingerprint": "a"}, {"fingerprint": "b"})
    (winner,) = [it for it in outcomes if not isinstance(it, InputError)]
    xr.testing.assert_identical(open_results(store), winner)

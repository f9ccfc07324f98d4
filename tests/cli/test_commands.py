import io
import json
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import knnsweep as ks
from knnsweep.api import evaluation
from knnsweep.clusters import starting

FRUIT = "fruit.csv --target label --k 1..3 --scale none,standard"


def test_run_gives_what_the_python_call_does(knnsweep):
    outcome = knnsweep("run digits --k 1..4 --pca none,10 --cv 3 -o digits.zarr")
    assert outcome.status == 0
    expected = ks.sweep(ks.load("digits"), k=range(1, 5), pca=[None, 10], cv=3)
    xr.testing.assert_equal(ks.open_results("digits.zarr").accuracy, expected.accuracy)
    assert f"{expected.accuracy.mean('fold').max().item():.4f}" in outcome.out
    assert "Dashboard: http://127.0.0.1:" in outcome.err
    assert knnsweep("summary digits.zarr").out == outcome.out


def test_run_says_what_it_understood(knnsweep, fruit):
    said = knnsweep(f"run {FRUIT}").err
    assert all(word in said for word in ("90", "label", "colour", "Classification"))


def test_run_draws_its_folds_once(knnsweep, fruit, monkeypatch):
    draw_folds = Mock(wraps=evaluation.draw_folds)
    monkeypatch.setattr(evaluation, "draw_folds", draw_folds)
    assert knnsweep(f"run {FRUIT}").err.count("scored by 5 folds") == 1
    assert draw_folds.call_count == 1


def test_a_mistake_does_not_wait_for_a_worker(knnsweep, monkeypatch):
    @contextmanager
    def without_workers():
        loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=0, **loopback) as cluster, Client(cluster) as client:
            yield client

    monkeypatch.setattr(starting, "connect", without_workers)
    monkeypatch.setattr("knnsweep.clusters.checks.wait_for_workers", Mock(side_effect=TimeoutError))
    assert "p applies to no cell" in knnsweep("run digits --metric cosine --p 1").err


def test_impossible_cells_are_one_plain_warning(knnsweep, fruit):
    outcome = knnsweep("run fruit.csv --target label --k 1,500")
    assert outcome.status == 0
    (warning,) = [line for line in outcome.err.splitlines() if "warning" in line.lower()]
    assert warning.startswith("knnsweep: warning:")
    assert "k=500" in warning


def test_plan_runs_and_writes_nothing(knnsweep):
    outcome = knnsweep("plan digits --k 1..30 --p 1,2 -o digits.zarr")
    assert outcome.out.strip() == str(ks.plan(ks.load("digits"), k=range(1, 31), p=[1, 2])).strip()
    assert not Path("digits.zarr").exists()


def test_a_saved_sweep_is_summarised_and_reported(knnsweep, fruit):
    knnsweep(f"run {FRUIT} -o result.zarr")
    table = pd.read_csv(io.StringIO(knnsweep("summary result.zarr --format csv").out))
    assert len(table) == 6
    assert table.accuracy.is_monotonic_decreasing
    assert json.loads(knnsweep("summary result.zarr --format json --top 2").out)
    assert knnsweep("report result.zarr -o page.html").status == 0
    assert "<html" in Path("page.html").read_text(encoding="utf-8")


def test_an_imported_file_gives_the_files_result(knnsweep, fruit):
    assert knnsweep("import fruit.csv --target label -o fruit.zarr").status == 0
    imported = knnsweep("run fruit.zarr --k 1..3 --scale none,standard")
    assert imported.status == 0
    assert imported.out == knnsweep(f"run {FRUIT}").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.csv", "absent.csv"),
        ("run digts", "digits"),
        ("run fruit.csv --target lable", "Did you mean 'label'"),
        ("run fruit.csv --target label -o fruit.csv", "fruit.csv"),
        ("run fruit.csv --target label -o .", "store"),
        ("run digits --workers 0", "workers=0"),
        ("import fruit.csv --target label -o fruit.csv", "fruit.csv"),
        ("summary absent.zarr", "absent.zarr"),
        ("summary fruit.csv", "fruit.csv"),
        ("study ups -o out", "Did you mean 'usps'"),
    ],
)
def test_a_mistake_ends_in_one_message_and_harms_no_file(knnsweep, fruit, line, message):
    before = Path("fruit.csv").read_bytes()
    outcome = knnsweep(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.splitlines()[-1].startswith("knnsweep: error:")
    assert message in outcome.err.splitlines()[-1]
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_column_name_cannot_steer_the_terminal(knnsweep, fruit):
    fruit.rename(columns={"colour": "\x1b[2Jcolour"}).to_csv("fruit.csv", index=False)
    outcome = knnsweep(f"run {FRUIT}")
    assert "[2Jcolour" in outcome.err
    assert "\x1b[2J" not in outcome.out + outcome.err


@pytest.fixture
def swept(knnsweep, fruit):
    """result.zarr, and new.csv with the columns in another order and one gap."""
    assert knnsweep(f"run {FRUIT} --ignore noise -o result.zarr").status == 0
    Path("new.csv").write_text("colour,weight\ngreen,101\nred,305\nred,95\nred,\n")


def test_predict_labels_each_row_of_a_new_file_in_order(knnsweep, swept):
    lines = knnsweep("predict result.zarr new.csv").out.splitlines()
    assert lines[:4] == ["prediction", "pear", "melon", "apple"]
    assert len(lines) == 5
    assert knnsweep("predict result.zarr new.csv -o labels.csv").status == 0
    assert Path("labels.csv").read_text().splitlines() == lines
    assert knnsweep("predict result.zarr new.csv -o new.csv").status == 2


def test_predict_is_told_where_moved_data_is(knnsweep, swept):
    expected = knnsweep("predict result.zarr new.csv").out
    Path("fruit.csv").rename("moved.csv")
    assert "--data" in knnsweep("predict result.zarr new.csv").err
    assert knnsweep("predict result.zarr new.csv --data moved.csv").out == expected != ""


def test_predict_needs_no_test_file_that_has_moved(knnsweep, fruit):
    fruit.head(20).to_csv("test.csv", index=False)
    knnsweep(f"run {FRUIT} --test test.csv -o result.zarr")
    expected = knnsweep("predict result.zarr test.csv").out
    Path("test.csv").rename("moved.csv")
    assert knnsweep("predict result.zarr moved.csv --data fruit.csv").out == expected != ""


def test_predict_refuses_data_that_has_changed(knnsweep, fruit, swept):
    fruit.assign(weight=fruit.weight + 1).to_csv("fruit.csv", index=False)
    outcome = knnsweep("predict result.zarr new.csv")
    assert (outcome.status, outcome.out) == (2, "")


def test_a_message_recommends_a_flag_and_not_a_keyword(knnsweep, fruit):
    fruit.rename(columns={"label": "sold_as"}).to_csv("fruit.csv", index=False)
    assert "Name it with --target," in knnsweep("plan fruit.csv").err


def test_advice_is_spelt_in_flags(knnsweep, fruit):
    notes = " ".join(knnsweep("run fruit.csv --target label --k 1,3").out.split())
    assert "--scale none,standard" in notes
    assert "inner_cv=" not in notes


def test_run_says_when_it_takes_a_column_of_numbers_for_classes(knnsweep, fruit):
    fruit.assign(label=fruit.index % 4).to_csv("rated.csv", index=False)
    assert "--task regression" in knnsweep("run rated.csv --k 1").err
    assert "--task" not in knnsweep("run rated.csv --k 1 --task classification").err
    assert "--task" not in knnsweep("run fruit.csv --k 1").err


def test_predict_takes_a_rule_and_says_when_cells_are_missing(knnsweep, fruit):
    knnsweep(f"run {FRUIT} -o result.zarr")
    knnsweep("run fruit.csv --k 4 --scale standard -o result.zarr")
    simplest = ks.best(ks.open_results("result.zarr"), rule="one_se")
    assert simplest != ks.best(ks.open_results("result.zarr"))
    said = knnsweep("predict result.zarr fruit.csv --rule one_se").err
    assert f"k={simplest['k']}" in said
    assert "1 of 8 cells are missing" in said


def test_a_result_given_as_data_is_called_a_result(knnsweep, fruit):
    knnsweep(f"run {FRUIT} -o result.zarr")
    assert "holds a sweep's result" in knnsweep("run result.zarr").err


def test_predictions_of_several_targets_carry_their_names(knnsweep, fruit):
    knnsweep("run fruit.csv --target noise,weight --k 3 -o result.zarr")
    table = pd.read_csv(io.StringIO(knnsweep("predict result.zarr fruit.csv").out))
    assert list(table) == ["prediction_noise", "prediction_weight"]
    assert table.prediction_weight.min() > 50 > table.prediction_noise.max()

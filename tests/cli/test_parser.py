import math
import subprocess
import sys
from pathlib import Path

import pytest

from knnsweep.axes.options import OPTIONS
from knnsweep.axes.table import AXES
from knnsweep.cli.parser import parse


def settings(line):
    return parse(line.split())[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5", 5),
        ("5,", [5]),
        ("5..5", [5]),
        ("1..3,10", [1, 2, 3, 10]),
        ("500..720:100", [500, 600, 700]),
        ("0.1..1:0.3", [0.1, 0.4, 0.7, 1.0]),
        ("1e-3,inf,none,all", [0.001, math.inf, None, "all"]),
    ],
)
def test_values_keep_their_kind(text, expected):
    assert repr(settings(f"run digits --k {text}")["k"]) == repr(expected)


def test_axes_keep_the_order_they_were_given_in():
    assert list(settings("run digits --pca 1,2 --k 1,2 --p 1,2")) == ["data", "pca", "k", "p"]


def test_a_switch_alone_means_true():
    found = settings("run digits --include-ties --shuffle false")
    assert (found["include_ties"], found["shuffle"]) == (True, False)


def test_columns_are_passed_on_as_typed():
    found = settings("run a.csv --target -1 --groups none --ignore true,0..1")
    assert (found["target"], found["groups"], found["ignore"]) == (["-1"], "none", ["true", 0, 1])


def test_a_file_gives_what_the_flags_do_and_flags_win(tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text(
        'data = "digits"\nk = "1..3"\npca = ["none", "2..3", 9]\np = [1.5, inf]\n'
        'train-size = [1.0]\nshuffle = false\nignore = ["a,b"]\nstore = "1"\nseed = 1\n'
    )
    flags = "--k 1..3 --pca none,2..3,9 --p 1.5,inf --train-size 1.0, --shuffle false -o 1 --seed 2"
    expected = settings(f"run digits {flags}") | {"ignore": ["a,b"]}
    assert settings(f"run --config {config} --seed 2") == expected


def test_a_file_that_windows_saved_is_read(tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text('data = "digits"\nk = 3\n', encoding="utf-8-sig", newline="\r\n")
    assert settings(f"run --config {config}") == {"data": "digits", "k": 3}


def test_every_axis_and_option_is_a_flag_in_the_help(knnsweep, capsys):
    with pytest.raises(SystemExit):
        knnsweep("run --help")
    words = capsys.readouterr().out.split()
    assert all(f"--{name.replace('_', '-')}" in words for name in [*AXES, *OPTIONS])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "knnsweep", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "knnsweep.axes.table" in imported
    assert not imported & {"numpy", "numba", "dask", "pandas", "xarray", "sklearn", "bokeh"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("rnu digits", "'run'"),
        ("run", "Name the data"),
        ("run digits --wieghts inverse", "Did you mean '--weights'"),
        ("run digits --k 1 2", "takes no '2'"),
        ("run digits --k 1 --k 2", "given twice"),
        ("run digits --k 0", "k=0"),
        ("run digits --k 1,,2", "empty item"),
        ("run digits --k 9..1", "upwards"),
        ("run digits --k 1..9:0", "above 0"),
        ("run digits --k 1..x", "not a range"),
        ("run digits --k 1..10000000000", "at most 1,000,000"),
        ("run digits --p 1..1e99:1e-99", "at most 1,000,000"),
        ("run digits --train-size 0.1..0.9", "needs a step"),
        ("run digits --metric cosin", "Did you mean 'cosine'"),
        ("run digits --cv 1", "cv=1"),
        ("run --config absent.toml", "absent.toml: No such file"),
        ("summary a.zarr --top 0", "1 or more"),
    ],
)
def test_a_mistake_is_one_line(knnsweep, line, message):
    outcome = knnsweep(line)
    assert (outcome.status, outcome.out) == (2, "")
    (said,) = outcome.err.splitlines()
    assert message in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"k = 1..3", "not valid TOML"),
        (b"\xff", "not valid TOML"),
        (b"wieghts = 'inverse'", "Did you mean 'weights'"),
        (b"[axes]\nk = 1", "top level"),
        (b"store = 1", "must be a string"),
        (b"k = '3..1'", "sweep.toml: k:"),
    ],
)
def test_a_mistake_in_a_file_is_named(knnsweep, text, message):
    Path("sweep.toml").write_bytes(text)
    outcome = knnsweep("run digits --config sweep.toml")
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize("values", ["1-5", "1:5", "[1,2]", "range(1,5)", "1 3 5"])
def test_another_way_to_write_values_is_shown_ours(knnsweep, values):
    outcome = knnsweep(f"run digits --k {values}")
    assert outcome.status == 2
    assert "1,3,5" in outcome.err

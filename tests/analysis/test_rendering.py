import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import knnsweep as ks
from knnsweep.analysis.rendering import render, to_csv
from tests.analysis.handmade import result_of


@pytest.fixture
def table():
    scores = [[[0.9, 0.8]], [[0.7, 0.6]]]
    return ks.summary(result_of(scores, k=[np.inf, 3], p=[np.inf], model=["=1+1", "a\x1b[2J\n"]))


def test_the_table_has_words_notes_and_nothing_for_a_terminal_to_act_on(table):
    text = render(table.head(2), "table")
    assert text.splitlines()[1].split() == ["all", "inf", "=1+1", "0.9000", "0.0300", "yes"]
    assert r"a\x1b[2J\n" in text and "\x1b" not in text
    assert "0.7000" not in text and "chosen on test rows" in text


def test_csv_holds_every_row_at_full_precision_and_no_formula(table):
    rows = list(csv.DictReader(io.StringIO(render(table, "csv"))))
    assert [row["k"] for row in rows] == ["all", "all", "3", "3"]
    assert rows[0]["model"] == "'=1+1"
    assert [float(row["se"]) for row in rows] == table.se.tolist()


def test_only_text_that_a_spreadsheet_would_run_is_changed():
    frame = pd.DataFrame({"@x": ["-1", "+", "-a", "@b", "c"], "n": [-1, -2, -3, -4, -5]})
    assert to_csv(frame).split() == ["'@x,n", "-1,-1", "+,-2", "'-a,-3", "'@b,-4", "c,-5"]


def test_json_is_strict_and_keeps_numbers():
    table = ks.summary(result_of([[1.0], [2.0]], "rmse", k=[3, np.inf], include_ties=[True]))
    parsed = json.loads(render(table, "json"), parse_constant=pytest.fail)
    assert parsed["cells"] == [
        {"k": 3, "include_ties": True, "rmse": 1.0, "se": None, "near_best": True},
        {"k": "all", "include_ties": True, "rmse": 2.0, "se": None, "near_best": False},
    ]
    assert parsed["importance"] == {"k": 1.0}


def test_ranking_does_not_load_bokeh():
    code = "import sys, knnsweep.analysis.ranking; sys.exit('bokeh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

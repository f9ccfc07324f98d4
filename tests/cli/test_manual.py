"""The commands of docs/cli.md and the README run as they are written."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import knnsweep as ks
from tests.test_docs import ROOT, blocks, commands

PAGE = ROOT / "docs" / "cli.md"


@pytest.fixture
def files(tmp_path):
    """Those that the page names."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(7300, 50)).round(2)).add_prefix("x")
    table = table.assign(id=table.index, label=np.where(table.x0 > 0, "high", "low"))
    table["name, as written"] = "someone"
    table[:7200].to_csv(tmp_path / "train.csv", index=False)
    table[7200:].to_csv(tmp_path / "test.csv", index=False)
    table[7200:].drop(columns="label").to_csv(tmp_path / "new.csv", index=False)


@pytest.mark.slow
def test_the_commands_run_from_top_to_bottom(files, shared_data, tmp_path):
    script = ['knnsweep() { "$0" -m knnsweep "$@"; }', *blocks(PAGE, "sh")]
    command = ["sh", "-ec", "\n".join(script), sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(pd.read_csv(tmp_path / "cells.csv")) == 100 * 3 * 2
    assert len(pd.read_csv(tmp_path / "labels.csv")) == 100


@pytest.mark.slow
def test_the_commands_of_the_readme_run(files, shared_data, knnsweep):
    for command in commands(ROOT / "README.md"):
        assert knnsweep(command).status == 0, command
    assert ks.open_results("usps.zarr").accuracy.size == 100 * 256 * 2
    assert Path("mine.html").stat().st_size > 0


@pytest.mark.slow
def test_the_settings_file_runs(files, knnsweep):
    (settings,) = blocks(PAGE, "toml")
    Path("sweep.toml").write_text(settings)
    assert knnsweep("run --config sweep.toml").status == 0
    sizes = ks.open_results("result.zarr").accuracy.sizes
    assert sizes == {"k": 100, "p": 3, "pca": 11, "fold": 10}

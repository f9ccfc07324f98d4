from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from knnsweep.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def knnsweep(capsys, tmp_path, monkeypatch):
    """Runs a command line in a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        return Outcome(main(line.split()), *capsys.readouterr())

    return run


@pytest.fixture
def fruit(tmp_path):
    """fruit.csv, whose label follows from a number and a text column, beside some noise."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "label": "",
            "weight": rng.choice([100, 300], 90) + rng.normal(0, 10, 90).round(1),
            "colour": rng.choice(["red", "green"], 90),
            "noise": rng.normal(size=90).round(3),
        }
    )
    small = np.where(table.colour == "red", "apple", "pear")
    table["label"] = np.where(table.weight > 200, "melon", small)
    table.to_csv(tmp_path / "fruit.csv", index=False)
    return table

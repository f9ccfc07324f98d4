"""One small sweep to send through every kind of cluster, and a way to hold it mid-search."""

import os
import time
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

import knnsweep as ks
from knnsweep.datasets.arrays import as_data

GRID = {"k": [1, 3, 8], "p": [1, 2], "cv": 3}
FLAGS = ("--k=1,3,8", "--p=1,2", "--cv=3")
GATED_GRID = {"k": [1, 3, 8], "metric": "gated", "cv": 3}


def arrays():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 1500)
    return rng.normal(size=(1500, 16)) + 0.4 * y[:, None], y


def write_data(address):
    as_data(*arrays()).to_zarr(address)
    return address


def assert_undisturbed(result, grid=GRID):
    """The result is that of the same sweep in this process."""
    expected = ks.sweep(*arrays(), **grid)
    assert (result.status == "done").all()
    xr.testing.assert_equal(result[["accuracy", "n_test"]], expected[["accuracy", "n_test"]])


class Gate:
    """The metric "gated", whose searches wait on their workers until the gate is opened."""

    def __init__(self, folder):
        self.folder = folder = Path(folder).absolute()

        def distances(queries, rows):  # nested, so that it travels by value
            while not (folder / "open").exists():
                (folder / f"held-{os.getpid()}").touch()
                time.sleep(0.05)
            return cdist(queries, rows, "cityblock")

        ks.register_metric("gated", distances)

    def held(self):
        """The ids of the processes that have reached the gate."""
        return [int(file.name.removeprefix("held-")) for file in self.folder.glob("held-*")]

    def open(self):
        (self.folder / "open").touch()

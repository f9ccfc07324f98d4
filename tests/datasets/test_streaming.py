import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import knnsweep as ks
from knnsweep.datasets import loading, stores
from knnsweep.datasets.tables import delimited, table

PEAK_GROWTH = """
import sys, h5py, pandas, psutil, pyarrow.parquet, threading, time
from knnsweep.datasets.loading import import_file

process = psutil.Process()
start = peak = process.memory_info().rss
options = {"target": "y" if sys.argv[1].endswith("h5") else -1}
work = threading.Thread(target=import_file, args=(sys.argv[1], "out.zarr"), kwargs=options)
work.start()
while work.is_alive():
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.01)
print(peak - start)
"""


def save(name, values):
    frame = pd.DataFrame(values).add_prefix("c")
    if name.endswith("csv"):
        frame.to_csv(name, index=False)
    elif name.endswith("parquet"):
        frame.to_parquet(name)
    elif name.endswith("npy"):
        np.save(name, values)
    else:
        with h5py.File(name, "w") as file:
            file.update({"X": values[:, :-1], "y": values[:, -1]})


FILES = ["big.csv", "big.parquet", "big.npy", "big.h5"]


@pytest.mark.parametrize("name", FILES)
def test_batches_and_chunks_need_not_align(name, monkeypatch, capsys):
    monkeypatch.setattr(table, "_BATCH_CELLS", 150)
    monkeypatch.setattr(stores, "BLOCK_BYTES", 2000)
    values = np.random.default_rng(0).normal(size=(300, 4))
    values[40:120, -1] = np.nan
    save(name, values)
    target = "y" if name.endswith("h5") else -1
    data = loading.import_file(name, "out.zarr", target=target, progress=True)
    assert_array_equal(
        np.column_stack([data.X.compute(), data.labels]), values[~np.isnan(values[:, -1])]
    )
    assert "Writing" in capsys.readouterr().err


@pytest.mark.parametrize(("room", "passes"), [(2**20, 1), (4000, 2)])
def test_a_table_is_read_once_if_there_is_room(room, passes, birds, bird_features, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_CELLS", 1)
    monkeypatch.setattr(loading, "IN_MEMORY_BYTES", room)
    read, calls = delimited._batches, []
    monkeypatch.setattr(delimited, "_batches", lambda *given: calls.append(1) or read(*given))
    pd.concat([birds] * 4).to_csv("birds.csv", index=False)
    assert_array_equal(ks.load("birds.csv", target="kind").X, np.tile(bird_features, (4, 1)))
    assert len(calls) == passes


def test_a_category_that_first_passes_for_a_gap_is_kept(write, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_CELLS", 1)
    data = ks.load(write("a,y\n" + "None,1\n" * 40 + "some,2\n" * 40))
    assert_array_equal(data.X, np.repeat(np.eye(2), 40, axis=0))


def test_a_large_file_is_cached_until_it_changes(monkeypatch, write, cache):
    monkeypatch.setattr(loading, "IN_MEMORY_BYTES", 8)
    first = ks.load(write("a,y\n1,1\n2,2\n"))
    assert not first.train.in_memory
    assert first.source["source"].endswith("table.csv")
    with monkeypatch.context() as patch:
        patch.delattr(loading, "_open")
        assert ks.load("table.csv").notes == first.notes
    assert_array_equal(ks.load(write("a,y\n1,1\n30,2\n")).X, [[1], [30]])
    assert len(list(cache.glob("*.zarr"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_importing_takes_less_memory_than_the_rows(name):
    values = np.random.default_rng(0).integers(0, 99, size=(500_000, 100))
    save(name, values if name.endswith("csv") else values / 7)
    growth = int(subprocess.check_output([sys.executable, "-c", PEAK_GROWTH, name]))
    assert ks.load("out.zarr").train.shape == (500_000, 99)
    assert growth < 0.6 * values.nbytes

import pickle
import shutil
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

from knnsweep import InputError, KnnsweepError
from knnsweep.datasets.dask_rows import dask_array_of
from knnsweep.datasets.rows import as_rows
from knnsweep.datasets.zarr_rows import ZarrRows

X = np.random.default_rng(0).normal(size=(50, 6))


def stored(values=X, **layout):
    return zarr.create_array("x.zarr", data=values, **layout)


KINDS = {
    "numpy": lambda: X,
    "column-major": lambda: np.asfortranarray(X),
    "big-endian": lambda: X.astype(">f8"),
    "images": lambda: X.reshape(50, 2, 3),
    "lists": X.tolist,
    "sparse": lambda: sparse.csr_array(X),
    "xarray": lambda: xr.DataArray(X).chunk(7),
    "lazy": lambda: da.from_array(X / 2, chunks=((1, 30, 0, 19), 4)) * 2,
    "persisted": lambda: da.from_array(X, chunks=9).persist(scheduler="synchronous"),
    "one chunk": lambda: stored(chunks=X.shape),
    "single rows": lambda: stored(chunks=(1, 6)),
    "single columns": lambda: stored(chunks=(50, 1)),
    "shards": lambda: stored(chunks=(5, 3), shards=(20, 6)),
    "stored images": lambda: stored(X.reshape(50, 2, 3), chunks=(7, 1, 2)),
    "derived from zarr": lambda: da.from_zarr(stored(X[::-1], chunks=(7, 6)))[::-1],
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_range_survives_pickling(kind):
    rows = pickle.loads(pickle.dumps(as_rows(KINDS[kind]())))
    assert rows.shape == X.shape
    for start, stop in [(0, 50), (3, 4), (8, 33), (45, 99), (7, 7)]:
        block = rows.read(start, stop)
        assert_array_equal(block, X[start:stop], strict=True)
        assert block.flags.c_contiguous


def test_numpy_is_not_copied():
    assert np.shares_memory(as_rows(X).read(0, 50), X)


def test_masked_values_are_gaps():
    assert_array_equal(as_rows(np.ma.masked_equal([[1, 9]], 9)).read(0, 1), [[1, np.nan]])


def test_dask_view_of_zarr_carries_only_an_absolute_address(monkeypatch, tmp_path):
    stored(np.tile(X, (100, 1)), chunks=(1000, 6))
    rows = as_rows(da.from_zarr("x.zarr"))
    assert isinstance(rows, ZarrRows)
    assert len(pickle.dumps(rows)) < 2000
    monkeypatch.chdir(tmp_path.parent)
    assert_array_equal(rows.read(50, 100), X)


def test_a_store_out_of_sight_is_an_error_and_not_zeros():
    rows = as_rows(stored(chunks=(10, 6)))
    shutil.rmtree("x.zarr")
    with pytest.raises(KnnsweepError, match=r"cannot see .*x\.zarr"):
        rows.read(0, 5)


def test_a_damaged_chunk_is_named(tmp_path):
    rows = as_rows(stored(chunks=(10, 6)))
    (tmp_path / "x.zarr/c/1/0").write_bytes(b"torn")
    with pytest.raises(KnnsweepError, match=r"x\.zarr are damaged"):
        rows.read(12, 15)


@pytest.mark.parametrize("chunks", [(40_000, 64), (40_000, 1), (8_192, 64), (1, 64)])
def test_a_read_stays_within_its_stated_overhead(chunks):
    length = 200 if chunks[0] == 1 else 40_000
    rows = as_rows(stored(np.random.default_rng(0).normal(size=(length, 64)), chunks=chunks))
    tracemalloc.start()
    block = rows.read(5, length // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - block.nbytes <= rows.read_overhead_bytes


def test_a_store_split_by_column_is_not_read_whole():
    array = zarr.create_array("x.zarr", shape=(10**6, 1000), chunks=(10**6, 1), dtype="f8")
    rows = as_rows(array)
    assert rows.block_rows * 8000 + rows.read_overhead_bytes < rows.nbytes / 100


def test_dask_view_slices_like_numpy():
    view = dask_array_of(as_rows(stored(chunks=(7, 6))))
    for index in [np.s_[3], np.s_[4:30:7, 2], np.s_[::-3], np.s_[[9, 2]], np.s_[5:5]]:
        assert_array_equal(view[index].compute(), X[index])


def test_a_worker_reads_an_array_that_the_cluster_holds():
    from distributed import Client

    with Client(
        processes=False, n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as client:
        held = (da.from_array(X / 2, chunks=9) * 2).persist()
        rows = as_rows(held)
        assert_array_equal(rows.read(3, 20), X[3:20])
        assert_array_equal(client.submit(rows.read, 3, 20).result(timeout=30), X[3:20])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(3), "reshape"),
        (np.array([["a"]]), "DataFrame"),
        (np.zeros((2, 2), complex), "real numbers"),
        ([[1, 2], [3]], "rectangular"),
        (da.ones((4, 2))[da.ones(4) > 0], "compute_chunk_sizes"),
        (sparse.coo_array((10**6, 10**5)), "limit is 16 GiB"),
    ],
)
def test_unusable_features_are_refused(array, message):
    with pytest.raises(InputError, match=message):
        as_rows(array)

"""How often a store is decoded, whatever its chunks."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr

import knnsweep as ks
from knnsweep.api import readers
from knnsweep.datasets import rows, zarr_rows
from knnsweep.engine.runner import LocalRunner

rng = np.random.default_rng(0)
X, y = rng.normal(size=(600, 4)), rng.integers(3, size=600)
SETTINGS = {"test": (X[:20] + 0.1, y[:20]), "k": [1, 3], "scale": "standard"}
PASSES = 3  # the scan, the fit and the search


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch, one_thread):
    """600 rows then behave as a store of 30 blocks does."""
    monkeypatch.setattr(readers, "_CACHED_BYTES", 0)
    for module in (readers, rows, zarr_rows):
        monkeypatch.setattr(module, "BLOCK_BYTES", 20 * X[0].nbytes)


def chunks_touched(reads, chunks):
    heights = sum(-(-stop // chunks[0]) - start // chunks[0] for _, start, stop in reads)
    return heights * -(-X.shape[1] // chunks[1])


@pytest.mark.parametrize("chunks", [(600, 4), (600, 1), (170, 3), (1, 4)])
def test_each_chunk_is_decoded_at_most_once_a_pass(chunks, tmp_path, count_calls):
    data = X[:100] if chunks[0] == 1 else X
    stored = zarr.create_array(tmp_path, data=data, chunks=chunks)
    reads = count_calls(zarr_rows.ZarrRows, "_read")
    found = ks.sweep(stored, y[: len(data)], chunks=20, **SETTINGS)
    assert 0 < chunks_touched(reads, chunks) <= PASSES * stored.nchunks
    xr.testing.assert_equal(found.accuracy, ks.sweep(data, y[: len(data)], **SETTINGS).accuracy)


def test_a_dask_chunk_is_computed_at_most_once_a_pass():
    computed = []
    lazy = da.from_array(X, chunks=(200, 4))
    lazy = lazy.map_blocks(lambda block: computed.append(1) or block, meta=X[:0])
    found = ks.sweep(lazy, y, chunks=20, **SETTINGS)
    assert 0 < len(computed) <= PASSES * 3
    xr.testing.assert_equal(found.accuracy, ks.sweep(X, y, **SETTINGS).accuracy)


def test_columns_too_tall_for_memory_are_read_in_bands(tmp_path, count_calls):
    stored = rows.as_rows(zarr.create_array(tmp_path, data=X, chunks=(600, 1)))
    runner, reads = LocalRunner(), count_calls(zarr_rows.ZarrRows, "_read")
    runner.task_bytes = X.nbytes
    reader = readers.reader_of(stored, runner)
    found = np.concatenate([reader.read(start, start + 7) for start in range(0, 595, 7)])
    np.testing.assert_array_equal(found, X[:595])
    assert [read[1:] for read in reads] == [(0, 200), (200, 400), (400, 600)]
    assert readers.storage_of(stored, 600, runner).decodes == 3
    assert reader.read(200, 200).shape == (0, 4)

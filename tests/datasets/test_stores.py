import json
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import knnsweep as ks
from knnsweep.datasets.addresses import public
from knnsweep.datasets.arrays import as_data
from knnsweep.datasets.rows import StreamedRows

VERSION_1 = Path(__file__).parent / "version_1.zarr"


@pytest.fixture
def data(birds):
    return as_data(birds, "kind", test=(birds[:4], "kind"), groups=np.arange(24) // 4)


@pytest.mark.parametrize("address", ["birds.zarr", "memory://stores/birds.zarr"])
def test_a_store_keeps_everything(data, address):
    data.to_zarr(address)
    stored = ks.load(address)
    for name in ("X", "y", "X_test", "y_test", "groups"):
        assert_array_equal(
            getattr(stored, name).compute(), getattr(data, name).compute(), strict=True
        )
    for name in ("feature_names", "encoding", "notes", "from_table", "image_shape"):
        assert getattr(stored, name) == getattr(data, name)
    assert not stored.train.in_memory


def test_xarray_opens_a_store_with_its_zeros():
    as_data(np.zeros((3, 2), int), [0, 1, 0]).to_zarr("zeros.zarr")
    assert_array_equal(xr.open_zarr("zeros.zarr")["X"].values, np.zeros((3, 2), int), strict=True)


def test_opening_reads_metadata_only(data):
    data.to_zarr("birds.zarr")
    for name in ("X", "y", "y_test", "groups"):
        for chunk in Path("birds.zarr", name).glob("0*"):
            chunk.write_bytes(b"unreadable")
    stored = as_data(ks.load("birds.zarr"))
    assert (stored.train.shape, stored.has_groups) == ((24, 5), True)


@pytest.mark.parametrize("chunk", ["X/0.0", "y_test/0"])
def test_a_copy_that_lacks_a_chunk_is_refused(chunk):
    shutil.copytree(VERSION_1, "copy.zarr")
    Path("copy.zarr", chunk).unlink()
    with pytest.raises(ks.InputError, match="lacks 1 of the 1 chunks"):
        ks.load("copy.zarr")


def test_a_copy_on_a_web_server_that_lacks_a_chunk_is_refused(server):
    shutil.copytree(VERSION_1, "site/copy.zarr")
    assert_array_equal(ks.load(f"{server.url}/copy.zarr").X, ks.load(VERSION_1).X)
    Path("site/copy.zarr/X/0.0").unlink()
    with pytest.raises(ks.InputError, match="lacks some of the 1 chunks of X"):
        ks.load(f"{server.url}/copy.zarr")


def test_version_1_still_opens():
    data = ks.load(VERSION_1)
    assert_array_equal(data.X, [[1.5, 0, 1], [np.nan, 1, 0], [3, 0, 1]])
    assert_array_equal(data.X_test, [[2, 1, 0]])
    assert (list(data.labels), list(data.test_labels)) == (["a", "b", "a"], ["b"])
    assert list(data.group_labels) == [7, 7, 8]
    assert data.feature_names == ("size", "colour=blue", "colour=red")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [({"format_version": 2}, "version 2.* Upgrade"), ({"format_version": 1}, "interrupted")],
)
def test_newer_and_unfinished_stores_are_refused(attributes, message):
    shutil.copytree(VERSION_1, "copy.zarr")
    Path("copy.zarr/.zmetadata").unlink()
    Path("copy.zarr/.zattrs").write_text(json.dumps({"knnsweep": "data"} | attributes))
    with pytest.raises(ks.InputError, match=message):
        ks.load("copy.zarr")


@pytest.mark.parametrize("address", ["birds.zarr", "memory://replaced/birds.zarr"])
def test_a_store_can_replace_the_one_it_reads_from(data, bird_features, address):
    again = data.to_zarr(address).with_changes(test=None, test_labels=None)
    stored = again.to_zarr(address)
    assert_array_equal(stored.X, bird_features)
    assert stored.test is None
    fs, path = fsspec.url_to_fs(address)
    assert fs.ls(path.rpartition("/")[0], detail=False) == [path]


def test_a_failed_write_leaves_the_earlier_store(data, bird_features, tmp_path):
    def full_disk():
        yield np.zeros((2, 5))
        raise OSError(28, "No space left on device")

    data.to_zarr("birds.zarr")
    failing = data.with_changes(train=StreamedRows((24, 5), np.dtype(float), full_disk))
    with pytest.raises(ks.KnnsweepError, match="No space left"):
        failing.to_zarr("birds.zarr")
    assert_array_equal(ks.load("birds.zarr").X, bird_features)
    assert [path.name for path in tmp_path.iterdir()] == ["birds.zarr"]


@pytest.mark.parametrize("kind", ["file", "folder", "other zarr", "store with a guest"])
def test_nothing_else_is_overwritten(data, kind, tmp_path):
    if kind == "other zarr":
        xr.Dataset({"X": ("row", [1])}).to_zarr("out", zarr_format=2)
    elif kind == "file":
        Path("out").write_text("thesis")
    else:
        data.to_zarr("out") if kind == "store with a guest" else Path("out").mkdir()
        Path("out/thesis.txt").write_text("thesis")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(ks.InputError, match="left alone"):
        data.to_zarr("out")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_addresses_lose_their_secrets():
    assert public("s3://key:se@cret@bucket/x.zarr?signature=abc") == "s3://bucket/x.zarr"
    assert public("/data/what?@.csv") == "/data/what?@.csv"

import gzip
import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

import knnsweep as ks
from knnsweep.datasets.arrays import as_data
from knnsweep.datasets.loading import load_unlabelled

X = np.random.default_rng(0).normal(size=(12, 4))
y = np.arange(12) % 3
WORDS = np.array(["ant", "bee", "wasp"])[y]


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def dataset(**variables):
    return xr.Dataset(variables or {"X": (("row", "band"), X), "y": ("row", y)})


def npy_pair(path):
    np.save(path, np.asfortranarray(X))
    np.save("labels.npy", y)


WRITERS = {
    "a.npz": (lambda path: np.savez(path, X=X, y=y), {}),
    "b.npz": (lambda path: np.savez(path, X, y), {"target": "arr_1"}),
    "columns.npz": (
        lambda path: np.savez(path, **dict(zip("abcd", X.T, strict=True)), label=y),
        {},
    ),
    "a.npy": (lambda path: np.save(path, np.column_stack([X, y])), {"target": -1}),
    "b.npy": (npy_pair, {"target": "labels.npy"}),
    "records.npy": (lambda path: np.save(path, np.rec.fromarrays([*X.T, y])), {"target": "f4"}),
    "a.h5": (lambda path: hdf5(path, **{"set/data": X, "set/labels": y}), {}),
    "b.h5": (lambda path: hdf5(path, a=X, b=X * 2, c=y), {"features": "/a", "target": "c"}),
    "a.mat": (lambda path: io.savemat(path, {"fea": X, "gnd": y}), {}),
    "by-column.mat": (lambda path: io.savemat(path, {"X": X.T, "Y": y}), {}),
    "sparse.mat": (lambda path: io.savemat(path, {"X": sparse.csc_array(X), "Y": y}), {}),
    "struct.mat": (lambda path: io.savemat(path, {"set": {"X": X, "Y": y}}), {}),
    "a.zarr": (lambda path: dataset().to_zarr(path, zarr_format=2), {}),
    "b.zarr": (lambda path: dataset().transpose().to_zarr(path, consolidated=False), {}),
    "plain.zarr": (lambda path: zarr.save_group(path, X=X, y=y), {}),
    "frame.zarr": (
        lambda path: (
            pd.DataFrame(X, columns=list("abcd"))
            .assign(label=y)
            .to_xarray()
            .to_zarr(path, zarr_format=2)
        ),
        {"features": list("abcd")},
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_rows(name):
    save, options = WRITERS[name]
    save(name)
    data = ks.load(name, **options)
    assert_array_equal(data.X, X)
    assert_array_equal(data.labels, y)


def test_text_labels_of_each_container():
    hdf5("a.h5", X=X, y=WORDS.astype(object))
    io.savemat("chars.mat", {"X": X, "y": WORDS})
    io.savemat("cells.mat", {"X": X, "y": WORDS.astype(object)})
    dataset(X=(("row", "band"), X), y=("row", WORDS.astype(object))).to_zarr(
        "a.zarr", zarr_format=2
    )
    dataset(X=(("row", "band"), X), y=("row", WORDS.astype(object))).to_zarr(
        "b.zarr", consolidated=False
    )
    for name in ("a.h5", "chars.mat", "cells.mat", "a.zarr", "b.zarr"):
        assert list(ks.load(name).labels) == list(WORDS)


def test_a_test_set_is_found_beside_the_training_set():
    np.savez("a.npz", x_train=X[:9], y_train=y[:9], x_test=X[9:], y_test=y[9:], x_val=X, y_val=y)
    data = ks.load("a.npz")
    assert_array_equal(data.X, X[:9])
    assert_array_equal(data.X_test, X[9:])
    assert_array_equal(data.test_labels, y[9:])


def test_xarray_packing_and_dimension_names_are_honoured():
    square = X[:4].round(2)
    square[1, 2] = np.nan
    packed = {"spectra": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -999}}
    spectra = xr.DataArray(square.T, dims=("band", "site"), coords={"soil": ("site", y[:4])})
    spectra.to_dataset(name="spectra").to_zarr("a.zarr", zarr_format=2, encoding=packed)
    assert_allclose(ks.load("a.zarr", target="soil").X, square)


def test_a_foreign_store_is_read_in_place():
    dataset().to_zarr("a.zarr", zarr_format=2)
    assert not ks.load("a.zarr").train.in_memory


@pytest.mark.parametrize(
    ("layout", "chunk"),
    [
        ({"zarr_format": 2}, "1.0"),
        ({"zarr_format": 2, "fill_value": None}, "1.0"),
        ({}, "c/1/0"),
        ({"chunk_key_encoding": {"name": "default", "separator": "."}}, "c.1.0"),
        ({"chunks": (2, 2), "shards": (4, 4)}, "c/1/0"),
    ],
)
def test_chunks_that_a_foreign_store_lacks_are_counted(layout, chunk):
    zarr.create_array("x.zarr", data=X, **{"chunks": (4, 4)} | layout)
    np.save("y.npy", y)
    assert "lacks" not in str(ks.load("x.zarr", target="y.npy"))
    Path("x.zarr", chunk).unlink()
    data = ks.load("x.zarr", target="y.npy")
    assert "x.zarr lacks chunks: 1 of 3 in 'data' (read as 0)." in str(data)
    assert "lacks chunks" in load_unlabelled("x.zarr", None).notes[0]


def test_a_chunk_of_zeros_that_the_writer_left_out_is_data():
    chunks = {"y": {"chunks": 4}}
    dataset(X=(("row", "band"), X), y=("row", np.sort(y))).to_zarr(
        "a.zarr", zarr_format=2, encoding=chunks
    )
    assert not Path("a.zarr/y/0").exists()
    data = ks.load("a.zarr")
    assert_array_equal(data.labels, np.sort(y))
    assert "1 of 3 in 'y' (read as 0)" in str(ks.sweep(data, k=1, cv=2).attrs["notes"])


def test_rows_without_a_target_are_dropped():
    hdf5("a.h5", X=X, y=np.where(y == 0, np.nan, y), site=np.arange(12))
    data = ks.load("a.h5", groups="site")
    assert_array_equal(data.X, X[y > 0])
    assert_array_equal(data.group_labels, np.flatnonzero(y))


def test_a_doubtful_array_is_not_guessed():
    np.savez("a.npz", X=X, ids=np.arange(12))
    with pytest.raises(ks.InputError, match=r"Which array .* target=.* 'ids' \(12,\)"):
        ks.load("a.npz")


def test_idx_images_find_their_labels(write):
    images = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    sizes = np.array(images.shape, ">u4").tobytes()
    write(gzip.compress(b"\0\0\x08\x01\0\0\0\x02\x07\x09"), "t-labels-idx1-ubyte.gz")
    name = write(
        gzip.compress(b"\0\0\x08\x03" + sizes + images.tobytes()), "t-images-idx3-ubyte.gz"
    )
    data = ks.load(name, test=name)
    assert_array_equal(data.X_test, images.reshape(2, 12))
    assert (data.image_shape, list(data.labels)) == ((3, 4), [7, 9])


def test_libsvm_files_share_the_training_columns(write):
    train = write("+1 1:0.5 3:2\n-1 2:1\n", "train")
    data = ks.load(train, test=write("-1 2:4\n", "narrow"))
    assert_array_equal(data.X, [[0.5, 0, 2], [0, 1, 0]])
    assert_array_equal(data.X_test, [[0, 4, 0]])
    new = load_unlabelled(write("0 3:1 9:5\n", "wide"), data.encoding, n_features=3)
    assert_array_equal(new.rows.read(0, 1), [[0, 0, 1]])
    assert "Left out 1 value" in new.notes[0]


@pytest.mark.parametrize(
    ("text", "limit"),
    [("1 2000000:1\n", "1,000,000"), ("1 900000:1\n" * 3000, "16 GiB")],
    ids=["wide", "dense"],
)
def test_sparse_files_past_the_limits_are_refused(text, limit, write):
    with pytest.raises(ks.InputError, match=limit):
        ks.load(write(text, "huge.svm"))


def test_new_rows_for_array_data_may_be_a_table_or_an_array():
    np.savez("train.npz", X=X, y=y)
    np.save("new.npy", X)
    np.savetxt("new.csv", X, delimiter=",")
    for encoding in (ks.load("train.npz").encoding, None):
        for name in ("new.npy", "new.csv", "train.npz"):
            assert_array_equal(load_unlabelled(name, encoding, n_features=4).rows.read(0, 12), X)
    with pytest.raises(ks.InputError, match="4 features, but the training data has 5"):
        load_unlabelled("new.npy", None, n_features=5)


class Tripwire:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pkl", "disguised.npy", "disguised.npz"])
def test_nothing_is_unpickled(name):
    objects = np.array([Tripwire()])
    if name.startswith("a.np"):
        np.save(name, objects) if name == "a.npy" else np.savez(name, X=X, y=objects)
    else:
        Path(name).write_bytes(pickle.dumps(objects))
    with pytest.raises(ks.InputError):
        ks.load(name, target="y")
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("disguise", [{}, {"dtype": "|O", "filters": [{"id": "vlen-utf8"}]}])
@pytest.mark.parametrize("writer", ["knnsweep", "xarray"])
def test_a_store_cannot_ask_to_be_unpickled(writer, disguise):
    if writer == "xarray":
        dataset().to_zarr("a.zarr", zarr_format=2)
    else:
        as_data(X, y).to_zarr("a.zarr")
    Path("a.zarr/.zmetadata").unlink()
    metadata = Path("a.zarr/y/.zarray")
    changes = {"compressor": {"id": "pickle"}} | disguise
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | changes))
    Path("a.zarr/y/0").write_bytes(pickle.dumps(Tripwire()))
    with pytest.raises(ks.InputError, match="pickle"):
        len(ks.load("a.zarr").labels)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("suffix", ["npy", "npz", "h5", "mat", "parquet", "xlsx", "arff", "csv.gz"])
def test_a_damaged_file_is_one_message(suffix, write):
    with pytest.raises(ks.InputError, match=f"Cannot read .*torn.{suffix}"):
        ks.load(write("not what it seems", f"torn.{suffix}"), target=0)

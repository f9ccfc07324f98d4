"""Races that read files, write stores or start from the command line."""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import knnsweep as ks
from benchmarks.commands import KNNSWEEP, compile_sources, output_of, scratch_folder
from benchmarks.inputs import blobs
from benchmarks.sweeps import ACCURACY_TOLERANCE, sweep
from benchmarks.timing import Peer, Race, require

WRITERS = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet}
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet}

# What an expert would write in place of `knnsweep run FILE --k 1..25`: one search per fold.
SCRIPT = """
import sys
import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

if sys.argv[1].endswith(".zarr"):
    import zarr
    store = zarr.open_group(sys.argv[1], mode="r")
    X, y = store["X"][:], store["y"][:]
else:
    import pandas as pd
    table = pd.read_csv(sys.argv[1])
    y, X = table.pop("label").to_numpy(), table.to_numpy(np.float32)
folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
model = KNeighborsClassifier(25, n_jobs=-1)
print(np.mean([model.fit(X[train], y[train]).score(X[held], y[held]) for train, held in folds]))
"""


def table_file(kind, rows):
    data, path = blobs(rows), scratch_folder() / f"table.{kind}"
    table = pd.DataFrame(data.X).add_prefix("x").assign(label=data.y)
    WRITERS[kind](table, path, index=False)
    return path


def command_race(from_store):
    compile_sources()
    path, options = table_file("csv", 50_000), ["--target", "label"]
    if from_store:
        ks.load(path, target="label").to_zarr(path.with_suffix(".zarr"))
        path, options = path.with_suffix(".zarr"), []
    ours = partial(output_of, *KNNSWEEP, "run", path, "--k", "1..25", *options)
    script = partial(output_of, sys.executable, "-c", SCRIPT, path)

    def check():
        store = scratch_folder() / "result.zarr"
        ours("--tie-break", "smallest", "-o", store)
        accuracy = ks.open_results(store).accuracy.sel(k=25).mean().item()
        require(abs(accuracy - json.loads(script())) <= ACCURACY_TOLERANCE, "accuracies differ")

    return Race(ours, [Peer("a scikit-learn script", script, check)])


def reading_race(kind):
    path = table_file(kind, 50_000)

    def ours():
        return np.asarray(ks.load(path, target="label").X)

    def theirs():
        return READERS[kind](path).drop(columns="label").to_numpy()

    def check():
        require(np.allclose(ours(), theirs()), "the values differ")

    return Race(ours, [Peer("pandas", theirs, check)])


def writing_race():
    data, source = blobs(200_000), scratch_folder() / "arrays.npz"
    np.savez(source, X=data.X, y=data.y)
    loaded = ks.load(source)
    arrays = xr.Dataset({"X": (("row", "feature"), data.X), "y": ("row", data.y)})

    def written(dataset, **options):
        path = scratch_folder() / "data.zarr"
        dataset.to_zarr(path, **options)
        return path

    ours, theirs = partial(written, loaded), partial(written, arrays, zarr_format=2)

    def check():
        require(
            np.array_equal(ks.load(ours()).X.compute(), xr.open_zarr(theirs()).X),
            "the values differ",
        )

    return Race(ours, [Peer("xarray", theirs, check)])


def saving_race():
    unsaved = partial(sweep, blobs(), pca=range(1, 65), k=range(1, 101))

    def saved():
        return unsaved(store=scratch_folder() / "result.zarr")

    def check():
        require(saved().accuracy.equals(unsaved().accuracy), "the accuracies differ")

    return Race(saved, [Peer("the same sweep unsaved", unsaved, check)])

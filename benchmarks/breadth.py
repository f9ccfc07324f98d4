"""A fixed list of inputs unlike the headline ones, through every way in.

A sweep should be twice as fast as its best peer, a search or `predict` no slower than
scikit-learn's, and a pruned search at most 1.5 times slower than an unpruned one.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks import files
from benchmarks.clusters import process_client
from benchmarks.inputs import blobs
from benchmarks.peers import FAISS, SKLEARN, TREE
from benchmarks.searches import predict_race, pruning_race, search_race
from benchmarks.sweeps import sweep_race
from benchmarks.timing import Comparison

TEN = range(1, 11)


def with_duplicates():
    data = blobs()
    drawn = np.random.default_rng(0).integers(300, size=len(data.y))
    return replace(data, X=data.X[drawn], y=data.y[drawn])


def farthest_first():
    """The worst order for a running list: almost every row displaces one before it."""
    data = blobs()
    data = replace(data, queries=data.queries / 4)
    return data.in_order(-np.linalg.norm(data.X, axis=1))


def with_outlier():
    data = blobs()
    data.X[len(data.X) // 2] = 1e12
    return data


def on_a_surface():
    """Twelve features that three hidden ones decide, as in many tables of measurements."""
    mixing = np.random.default_rng(0).standard_normal((3, 12), np.float32)
    return blobs(200_000, 3, 10_000).map(lambda X: np.sin(X @ mixing / 3))


def with_heavy_tails():
    return blobs().map(lambda X: np.exp(6 * X))


def as_bytes(X):
    return np.clip(128 + 200 * X, 0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    make: object
    k: int = 10
    libraries: tuple = (FAISS, SKLEARN)
    is_instant: bool = False
    """A single search of under 50 ms has no target."""


CASES = [
    Case("plain", "30000 x 64, 2000 queries, 10 classes", blobs),
    Case("150-rows", "150 x 4", partial(blobs, 150, 4, 50, 3), is_instant=True),
    Case("million-rows", "1000000 x 32, 200 queries", partial(blobs, 10**6, 32, 200)),
    Case("3-features", "50000 x 3", partial(blobs, 50_000, 3, 10_000), libraries=(TREE, SKLEARN)),
    Case("4096-features", "5000 x 4096, 500 queries", partial(blobs, 5000, 4096, 500)),
    Case("2-classes", "2 classes", partial(blobs, classes=2)),
    Case("1000-classes", "1000 classes", partial(blobs, classes=1000)),
    Case("k-1", "k 1", blobs, k=1),
    Case("k-1000", "k 1000, 500 queries", partial(blobs, queries=500), k=1000),
    Case("uint8", "uint8", lambda: blobs().map(as_bytes)),
    Case("float16", "float16", lambda: blobs().map(np.float16)),
    Case("float64", "float64", lambda: blobs().map(np.float64)),
    Case("duplicates", "300 distinct rows", with_duplicates),
    Case("by-class", "rows sorted by class", lambda: blobs().in_order(blobs().y)),
    Case("by-distance", "rows sorted farthest first", farthest_first),
    Case("outlier", "one row at 1e12", with_outlier),
    Case("surface", "200000 x 12 on a 3-D surface", on_a_surface, libraries=(TREE, SKLEARN)),
    Case("heavy-tails", "log-normal features", with_heavy_tails),
    Case("embeddings", "20000 x 384 unit rows", lambda: blobs(20_000, 384, 1000).map(normalize)),
]

# name, description, rows, queries (none for folds), and the arguments of `sweep_race`
GRIDS = [
    ("p-pca", "p 1, 2, 3 x pca 8, 16, 32", 10_000, 1000, {
        "p": [1, 2, 3], "pca": [8, 16, 32], "sample": 100}),
    ("size-pca-repeats", "5 sizes x 4 widths x 5 repeats", 10_000, 1000, {
        "train_size": range(2000, 10_001, 2000), "pca": [4, 8, 16, 32], "repeats": 5}),
    ("folds-scale", "5 folds x 3 scalings", 10_000, 0, {
        "cv": 5, "scale": ["none", "standard", "minmax"]}),
    ("loo-scaler", "leave-one-out, standardised, 500 rows", 500, 0, {
        "cv": "loo", "scale": ["standard"]}),
    ("manhattan", "p 1", 30_000, 1000, {"p": [1]}),
    ("chebyshev", "p inf", 30_000, 1000, {"p": [np.inf]}),
    ("fractional", "p 0.5", 10_000, 1000, {"p": [0.5], "sample": 100}),
    ("cosine", "cosine", 30_000, 2000, {"metric": "cosine"}),
    ("cosine-pca", "cosine x pca 4..64:4", 10_000, 2000, {
        "metric": "cosine", "pca": range(4, 65, 4)}),
    ("correlation", "correlation", 30_000, 2000, {"metric": "correlation"}),
    ("selection", "n_features 4..64:4", 10_000, 2000, {"n_features": range(4, 65, 4)}),
    ("weightings", "4 weightings x 2 tie-breaks", 30_000, 2000, {
        "weights": ["uniform", "inverse", "gaussian", "tricube"],
        "tie_break": ["nearest", "random"]}),
]  # fmt: skip


@lru_cache(maxsize=1)
def made(case):
    return case.make()


def ways_in(case):
    def entry(way, target, race):
        name = f"{case.name}-{way}"
        return Comparison(name, case.description, target, lambda: race(made(case), k=case.k))

    def swept(data, k):
        return sweep_race(data, case.libraries, k=range(1, k + 1))

    single = None if case.is_instant else 1
    if case.k >= 10:
        yield entry("sweep", 2, swept)
    yield entry("neighbors", single, partial(search_race, libraries=[SKLEARN]))
    yield entry("predict", single, predict_race)
    yield entry("pruning", 1 / 1.5, pruning_race)


def grid_race(rows, queries, grid):
    data = blobs(rows, queries=queries) if queries else blobs(rows).first_rows(rows)
    return sweep_race(data, [FAISS], k=TEN, **grid)


def cluster_race():
    race = sweep_race(blobs(100_000, queries=5000), [FAISS, SKLEARN], k=TEN)
    return replace(race, ours=partial(race.ours, client=process_client(2)))


WORKLOADS = [
    *(workload for case in CASES for workload in ways_in(case)),
    *(
        Comparison(name, f"{text}, k 1..10", 2, partial(grid_race, *rest))
        for name, text, *rest in GRIDS
    ),
    Comparison("processes", "100000 x 64, 5000 queries, two worker processes", 2, cluster_race),
    Comparison("run-csv", "`knnsweep run`, 50000 x 64 CSV", 2, partial(files.command_race, False)),
    Comparison("run-zarr", "the same from zarr", 2, partial(files.command_race, True)),
    Comparison("read-csv", "`load`, 50000 x 64", None, partial(files.reading_race, "csv")),
    Comparison("read-parquet", "the same", None, partial(files.reading_race, "parquet")),
    Comparison("write-data", "`Data.to_zarr`, 200000 x 64", None, files.writing_race),
    Comparison("write-result", "6400 cells with `store=`", None, files.saving_race),
]

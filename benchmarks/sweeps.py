"""Races of a whole sweep.

A peer is used as an expert would use it: transforms are fitted once per training set, there is one
search at the largest k per training set, width and power, and its voting is not timed.
"""

from collections import deque
from functools import partial
from itertools import product

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

import knnsweep as ks
from benchmarks.peers import installed
from benchmarks.timing import Peer, Race, require

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}
# Peers work in float32 and order equal distances as they like, so a few votes differ.
ACCURACY_TOLERANCE = 0.005


def sweep(data, **grid):
    return ks.sweep(data.X, data.y, test=data.test, progress=False, **grid)


def sweep_race(data, libraries, *, sample=None, every=1, **grid):
    """Peers search for the first `sample` queries, on one in `every` of the training sets."""
    sampled = data.first_queries(sample)
    sets = list(training_sets(data, grid))
    chosen = sets[every // 2 :: every]
    share = sum(len(train) for _, train, _ in chosen) / sum(len(train) for _, train, _ in sets)
    share *= len(sampled.queries) / len(data.queries) if sample else 1
    share /= grid.get("repeats", 1)

    def peer(library):
        searches = partial(peer_searches, library, sampled, chosen, grid)
        check = partial(check_accuracy, searches, sampled, grid)
        return Peer(library.name, lambda: deque(searches(), maxlen=0), check, share)

    return Race(partial(sweep, data, **grid), [peer(library) for library in installed(libraries)])


def training_sets(data, grid):
    """One repeat's (coordinates, training rows, held-out rows). Subsets are in file order."""
    rows = np.arange(len(data.y))
    if data.test:
        folds = [({}, rows, None)]
    elif grid["cv"] == "loo":
        folds = [({}, np.delete(rows, row), [row]) for row in rows]
    else:
        splits = StratifiedKFold(grid["cv"], shuffle=True, random_state=0).split(rows, data.y)
        folds = [({"fold": fold}, *split) for fold, split in enumerate(splits)]
    for (at, train, held), size in product(folds, grid.get("train_size", [None])):
        yield at | {"train_size": size}, train[:size], held


def peer_searches(library, data, sets, grid):
    """Yields (coordinates, the training labels, the nearest rows, the true labels)."""
    for at, train, held in sets:
        X, y = (data.X, data.y) if len(train) == len(data.y) else (data.X[train], data.y[train])
        queries, truth = data.test or (data.X[held], data.y[held])
        for space, *arrays in spaces(X, y, queries, grid):
            for p in grid.get("p", [2]):
                yield at | space | {"p": p}, y, library.search(*arrays, max(grid["k"]), p), truth


def spaces(X, y, queries, grid):
    for scale in grid.get("scale", ["none"]):
        scaler = SCALERS[scale]().fit(X) if scale != "none" else None
        arrays = [scaler.transform(array) if scaler else array for array in (X, queries)]
        if "pca" in grid:
            pca = PCA(max(grid["pca"]), svd_solver="covariance_eigh").fit(arrays[0])
            arrays = [pca.transform(array) for array in arrays]
        if "n_features" in grid:
            order = np.argsort(-f_classif(arrays[0], y)[0])
            arrays = [array[:, order] for array in arrays]
        axis = "pca" if "pca" in grid else "n_features"
        for width in grid.get(axis, [None]):
            narrowed = [np.ascontiguousarray(array[:, :width]) for array in arrays]
            if grid.get("metric") == "correlation":
                narrowed = [array - array.mean(axis=1, keepdims=True) for array in narrowed]
            if grid.get("metric") in ("cosine", "correlation"):
                narrowed = [normalize(array) for array in narrowed]
            yield {"scale": scale, axis: width}, *narrowed


def check_accuracy(searches, data, grid):
    """The peer's neighbours, put to a plain vote at the largest k, must score as knnsweep does."""
    plain = {"weights": "uniform", "tie_break": "smallest", "repeats": 1}
    accuracy = sweep(data, **grid | plain, shuffle="train_size" not in grid).accuracy
    hits = {}
    for at, y, rows, truth in searches():
        cell = tuple((axis, value) for axis, value in at.items() if axis in accuracy.dims)
        hits.setdefault(cell, []).extend(plain_vote(y[rows]) == truth)
    ours = [accuracy.sel(dict(cell, k=max(grid["k"]))).item() for cell in hits]
    gap = np.abs(np.subtract(ours, [np.mean(found) for found in hits.values()])).mean()
    require(gap <= ACCURACY_TOLERANCE, f"accuracies are {gap:.2%} apart")


def plain_vote(labels):
    tally = np.zeros((len(labels), labels.max() + 1), dtype=np.int32)
    np.add.at(tally, (np.arange(len(labels))[:, None], labels), 1)
    return tally.argmax(axis=1)


def grid_search_race(data, cells, **grid):
    """Against scikit-learn's GridSearchCV, which runs only `cells`, a part of the grid."""
    cv = grid.get("cv")
    if data.test:
        X, y = np.concatenate([data.X, data.queries]), np.concatenate([data.y, data.truth])
        splits = [(np.arange(len(data.y)), np.arange(len(data.y), len(y)))]
    else:
        X, y, splits = data.X, data.y, StratifiedKFold(cv, shuffle=True, random_state=0)
    run = partial(grid_search(cells, splits).fit, X, y)

    def check():
        ours = sweep(data, **cells, cv=cv, tie_break="smallest").accuracy.mean().item()
        gap = abs(ours - run().cv_results_["mean_test_score"].mean())
        require(gap <= ACCURACY_TOLERANCE, f"accuracies are {gap:.2%} apart")

    share = np.prod([len(values) / len(grid[axis]) for axis, values in cells.items()])
    return Race(partial(sweep, data, **grid), [Peer("GridSearchCV", run, check, share)])


def grid_search(cells, splits, refit=False):
    names = {"k": "knn__n_neighbors", "p": "knn__p", "weights": "knn__weights"}
    names["pca"] = "pca__n_components"
    steps = [("pca", PCA() if "pca" in cells else "passthrough"), ("knn", KNeighborsClassifier())]
    parameters = {names[axis]: list(values) for axis, values in cells.items()}
    return GridSearchCV(Pipeline(steps), parameters, cv=splits, refit=refit, n_jobs=-1)

"""Races of one search, or of one `predict`."""

from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import knnsweep as ks
from benchmarks.peers import installed
from benchmarks.timing import Peer, Race, require

CHECKED_QUERIES = 100


def search_race(data, libraries, k=10, p=2, sample=None):
    """`ks.neighbors` against libraries, which search for the first `sample` queries only."""
    queries = data.queries[:sample]
    ours = partial(ks.neighbors, data.X, data.queries, k, p=p)
    runs = {lib.name: partial(lib.search, data.X, queries, k, p) for lib in installed(libraries)}

    def check(run):
        few = queries[:CHECKED_QUERIES]
        mine, theirs = (exact_distances(data.X, few, rows, p) for rows in (ours()[1], run()))
        require((mine <= theirs * (1 + 1e-9)).all(), "the peer found a nearer row")
        # Peers work in float32, and may swap rows that are almost equally far.
        require(np.isclose(mine, theirs, rtol=1e-3).mean() > 0.99, "the neighbours differ")

    share = len(queries) / len(data.queries)
    return Race(ours, [Peer(name, run, partial(check, run), share) for name, run in runs.items()])


def exact_distances(X, queries, rows, p):
    differences = X[rows[: len(queries)]].astype(float) - queries[:, None]
    return np.sort(np.linalg.norm(differences, ord=p, axis=2), axis=1)


def pruning_race(data, k=10, p=2):
    """The search that knnsweep picks against its own unpruned one."""
    ours = partial(ks.neighbors, data.X, data.queries, k, p=p)
    unpruned = partial(ours, search="brute")

    def check():
        require(all(map(np.array_equal, ours(), unpruned())), "pruning changed the neighbours")

    return Race(ours, [Peer("unpruned", unpruned, check)])


def predict_race(data, k=10, p=2, sample=None):
    queries = data.queries[:sample]
    model = ks.KNNClassifier(k=k, p=p, tie_break="smallest").fit(data.X, data.y)
    peer = KNeighborsClassifier(k, p=p, n_jobs=-1).fit(data.X, data.y)

    def check():
        agreement = np.mean(model.predict(queries) == peer.predict(queries))
        require(agreement >= 0.99, f"only {agreement:.1%} of the labels agree")

    share = len(queries) / len(data.queries)
    return Race(
        partial(model.predict, data.queries),
        [Peer("scikit-learn", partial(peer.predict, queries), check, share)],
    )

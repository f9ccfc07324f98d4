"""Small data with every distance at hand, standing in for the searches."""

from itertools import product

import numpy as np

from knnsweep.axes.grid import applicable
from knnsweep.axes.table import AXES, BALLOT_AXES
from knnsweep.axes.weightings import WEIGHTINGS
from knnsweep.method.neighbours import Neighbours, Sighting
from knnsweep.method.votes.tally import Tally
from knnsweep.method.votes.voting import Voting
from tests.oracle import Cell

ALL = np.inf
EVERY_WEIGHT = {"weights": list(WEIGHTINGS), "bandwidth": [0.0, 1.5], "include_ties": [False, True]}


def ballots(task, **axes):
    values = [axes.get(name, [AXES[name].default]) for name in BALLOT_AXES]
    cells = (dict(zip(BALLOT_AXES, point, strict=True)) for point in product(*values))
    return tuple(dict.fromkeys(applicable(cell, task) for cell in cells))


def cell_of(ballot, k):
    return Cell(**ballot, k="all" if k == ALL else int(k))


class World:
    """Surroundings in which ``admitted`` (slots, queries, rows) says who may use which row."""

    def __init__(self, X, y, queries, truth, admitted=None, block=7):
        self.X, self.queries = (np.asarray(a, float).reshape(len(a), -1) for a in (X, queries))
        self.y, self.truth = np.asarray(y), np.asarray(truth)
        self.n_classes = 0 if self.y.ndim == 2 else int(max(self.y.max(), self.truth.max())) + 1
        self.task = "classification" if self.n_classes else "regression"
        plain = abs(self.queries[:, None] - self.X).sum(axis=2)
        self.distances = plain[None] if admitted is None else np.where(admitted, plain, np.inf)
        self.salts = np.random.default_rng(0).integers(2**64, size=len(queries), dtype=np.uint64)
        self.block, self.passes = block, 0

    def class_counts(self, slot, queries):
        return np.isfinite(self.distances[slot, queries]) @ np.eye(self.n_classes)[self.y]

    def coordinates(self, slot, rows):
        assert (np.diff(rows, prepend=-1) > 0).all()
        return self.X[rows]

    def query_coordinates(self, slot, queries):
        return self.queries[queries]

    def stream(self, slot, queries):
        self.passes += 1
        for start in range(0, len(self.X), self.block):
            rows = np.arange(start, min(start + self.block, len(self.X)), dtype=np.int32)
            yield Sighting(rows, self.distances[slot][np.ix_(queries, rows)], self.X[rows])

    def lists(self, depth):
        n_slots, n_queries, n_rows = self.distances.shape
        padded = np.pad(self.distances.reshape(-1, n_rows), [(0, 0), (0, 1)], constant_values=ALL)
        rows = padded.argsort(kind="stable")[:, :depth]
        near = np.take_along_axis(padded, rows, axis=1)
        slots, queries = np.indices((n_slots, n_queries), dtype=np.int32).reshape(2, -1)
        return Neighbours(near, np.where(near < ALL, rows, -1).astype(np.int32), slots, queries)

    def voting(self, ks, scores=(), keep=("predictions",), **axes):
        n_targets = 1 if self.n_classes else self.y.shape[1]
        ks = np.array(ks, dtype=float)
        return Voting(ballots(self.task, **axes), ks, scores, keep, self.n_classes, n_targets)

    def tally(self, voting, repeat=0):
        n_slots = len(self.distances)
        return Tally(voting, n_slots, self.y, self.truth, self.salts, [repeat] * n_slots, self)

    def run(self, voting, depth=None, repeat=0):
        tally = self.tally(voting, repeat)
        tally.add(self.lists(depth or voting.depth))
        return tally

    def predict(self, k, **settings):
        voting = self.voting([k], **{name: [value] for name, value in settings.items()})
        return self.run(voting).predictions[0, 0, 0].squeeze()

    def seen_by(self, slot, query):
        """The rows that a query may use, and their distances."""
        rows = np.flatnonzero(np.isfinite(self.distances[slot, query]))
        return rows, self.distances[slot, query, rows]


def random_world(task, tied, width=2, n_classes=8, n_rows=40, n_queries=6, seed=0):
    """Two searches: one sees every row, and in the other each query lacks its own few."""
    rng = np.random.default_rng(seed)
    size = n_rows + n_queries
    X = rng.integers(4, size=(size, width)) if tied else rng.normal(size=(size, width))
    if task == "classification":
        y = np.where(X[:, 0] > 0.5, rng.integers(n_classes, size=size), 0).astype(np.int32)
    else:
        y = rng.normal(size=(size, 2)) + X[:, :1]
    admitted = rng.random((2, n_queries, n_rows)) < np.array([1, 0.7])[:, None, None]
    return World(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], admitted)

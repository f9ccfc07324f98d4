"""Locality-sensitive hashing: rows that share a bucket with the query, ranked exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from knnsweep.kernels.lists import Lists, Tagged, empty_lists, merge_lists
from knnsweep.kernels.products import project
from knnsweep.kernels.proposals import keep_proposed, rerank
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.pruned import PrunedIndex
from knnsweep.method.slicing import spans

SAMPLE_ROWS = 1024
_BITS_AT_ONCE = 2**20
# An estimate costs about this share of an exact distance, so fuller buckets are pruned.
_SHARE_WORTH_ESTIMATES = 1 / 32


class Hashing(NamedTuple):
    """Each bit says on which side of a cut a row lies. Close rows are seldom parted."""

    measure: Callable[[np.ndarray], np.ndarray]
    cuts: np.ndarray
    """(tables, bits)."""

    @classmethod
    def draw(cls, sample: np.ndarray, p: float, shape: tuple[int, int], seed: int) -> "Hashing":
        """Cuts follow a sample of the training rows, so that buckets fill evenly at any scale."""
        state, count = np.random.RandomState([seed, 2]), shape[0] * shape[1]
        sample = sample.astype(np.float64)
        centre = np.median(sample, axis=0)
        if p == 1:
            # A cut across one feature, drawn evenly over the features' summed ranges, parts two
            # rows with a chance proportional to their Manhattan distance.
            low, high = np.quantile(sample, [0.05, 0.95], axis=0)
            ends = np.cumsum(high - low)
            points = state.random_sample(count) * ends[-1]
            columns = np.minimum(np.searchsorted(ends, points, side="right"), len(ends) - 1)
            cuts = high[columns] - (ends[columns] - points)
            return cls(lambda X: X.take(columns, axis=1), cuts.reshape(shape))
        directions = state.standard_normal((count, sample.shape[1])).T
        cuts = np.median(project(sample, directions, centre), axis=0)
        return cls(lambda X: project(X, directions, centre), cuts.reshape(shape))

    def buckets(self, X: np.ndarray) -> np.ndarray:
        """(tables, rows) bucket numbers."""
        tables, bits = self.cuts.shape
        codes = np.empty((tables, len(X)), np.min_scalar_type(2**bits - 1))
        for some in spans(len(X), _BITS_AT_ONCE // self.cuts.size):
            sides = self.measure(X[some]).reshape(-1, tables, bits) > self.cuts
            codes[:, some] = (sides @ (1 << np.arange(bits))).T
        return codes


class HashedIndex(Index):
    """A row's buckets depend on that row alone, so blocks do not change what is found."""

    def __init__(
        self, block: Block, geometry: Geometry, hashing: Hashing, experience: Experience
    ) -> None:
        super().__init__(block, geometry)
        self.hashing, buckets = hashing, hashing.buckets(block.X)
        order = np.argsort(buckets, kind="stable")
        self.buckets = np.take_along_axis(buckets, order, axis=1)
        self.members = order.astype(np.uint32).ravel()
        self._pruned = PrunedIndex(block, geometry, experience)

    def search(self, queries: Tagged, lists: Lists) -> None:
        stretches = self._stretches(queries.X)
        share = np.diff(stretches).sum() / (len(queries.X) * len(self.block.rows))
        if share > _SHARE_WORTH_ESTIMATES:
            self._pruned.search(
                queries,
                lists,
                lambda some, planes: keep_proposed(self.members, stretches[some], planes),
            )
            return
        found, block = empty_lists(*lists.rows.shape), Tagged(self.block.X, self.block.tags)
        norm, own = self.geometry.norms[0], (found.distances[0], found.rows[0])
        rerank(queries, block, self.block.rows, self.members, stretches, norm, *own)
        merge_lists(lists, found)

    def _stretches(self, Q: np.ndarray) -> np.ndarray:
        """(queries, tables, 2): where each query's buckets start and stop among the members."""
        stretches = np.empty((len(Q), len(self.buckets), 2), np.int64)
        for table, wanted in enumerate(self.hashing.buckets(Q)):
            for end, side in enumerate(("left", "right")):
                found = self.buckets[table].searchsorted(wanted, side)
                stretches[:, table, end] = table * len(self.block.rows) + found
        return stretches

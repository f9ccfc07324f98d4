"""Searching a block without the surplus copies of its rows. No bound can rule out a tie."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from knnsweep.kernels.copies import mark_needed
from knnsweep.kernels.lists import Lists, Tagged
from knnsweep.method.memo import Memo
from knnsweep.method.reading import row_hashes
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index

# Thinning costs about as much as this many exact distances to each row.
_COST = 2
_FEWEST_ROWS = 1000


@lru_cache(maxsize=8)
def _sample_of(n_rows: int) -> np.ndarray:
    """Drawn at random, since even steps would miss copies that lie side by side."""
    return np.sort(np.random.default_rng(0).choice(n_rows, math.isqrt(n_rows), replace=False))


def usual_copies(X: np.ndarray) -> float:
    """How many other rows equal a row, on average. Estimated from the pairs of a sample."""
    hashes, _ = row_hashes(X[_sample_of(len(X))])
    pairs = sum(count * (count - 1) for count in Counter(hashes.tolist()).values())
    return pairs * len(X) / len(hashes) ** 2


def thinned(block: Block, depth: int) -> Block:
    needed = np.empty(len(block.rows), bool)
    mark_needed(block.X, row_hashes(block.X)[0], block.tags, depth, needed)
    return Block(*(field[needed] for field in block))


class ThinnedIndex(Index):
    def __init__(
        self, block: Block, geometry: Geometry, make_index: Callable[[Block], Index]
    ) -> None:
        super().__init__(block, geometry)
        self._make_index, self._whole, self._thinned = make_index, Memo(1), Memo(1)

    @cached_property
    def _copies(self) -> float:
        return usual_copies(self.block.X)

    def search(self, queries: Tagged, lists: Lists) -> None:
        n_rows, depth = len(self.block.rows), lists.rows.shape[2]
        n_lists = len(queries.X) * self.geometry.n_settings
        if n_rows >= _FEWEST_ROWS and n_lists * (self._copies - 3 * depth) > _COST * n_rows:
            index = self._thinned.get(depth, lambda: self._make_index(thinned(self.block, depth)))
        else:
            index = self._whole.get(None, lambda: self._make_index(self.block))
        index.search(queries, lists)

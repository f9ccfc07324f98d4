"""Exact search through SciPy's k-d tree, which only proposes: the exact function decides."""

from functools import cache
from typing import Any

import numpy as np

from knnsweep.kernels.lists import Lists, empty_lists, merge_lists
from knnsweep.kernels.minkowski import Norm
from knnsweep.kernels.reranking import Tagged, rerank
from knnsweep.method.search.geometry import Geometry, Minkowski
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.pruned import PrunedIndex
from knnsweep.method.slicing import spans

# Within these the tree's own sums of powers neither overflow nor vanish.
_HIGHEST_POWER, _SMALLEST, _LARGEST = 8, 1e-30, 1e30
_PROPOSALS_AT_ONCE = 2**19


def _build(X: np.ndarray) -> Any:
    from scipy.spatial import cKDTree

    # Sliding midpoints spare the search for a median at every node.
    return cKDTree(X, leafsize=24, balanced_tree=False, compact_nodes=False)


def _is_moderate(X: np.ndarray) -> bool:
    return bool(max(X.max(), -X.min()) < _LARGEST)


class TreeIndex(Index):
    def __init__(self, block: Block, geometry: Geometry) -> None:
        super().__init__(block, geometry)
        self._usable = _is_moderate(block.X)
        self._tree = cache(lambda width: _build(block.X[:, :width]))
        self._fallback = cache(lambda norm: PrunedIndex(block, Minkowski([norm])))

    def search(self, queries: Tagged, lists: Lists) -> None:
        is_first = not (lists.rows[:, :, 0] >= 0).any()
        found = lists if is_first else empty_lists(*lists.rows.shape)
        usable = self._usable and _is_moderate(queries.X)
        # Queries taken in the order of their own tree visit the same nodes one after another.
        order = _build(queries.X).indices if usable else np.arange(len(queries.X))
        for setting, norm in enumerate(self.geometry.norms):
            own = Lists(*(side[setting : setting + 1] for side in found))
            self._settle(queries, order, norm, own, usable)
        if not is_first:
            merge_lists(lists, found)

    def _settle(
        self, queries: Tagged, waiting: np.ndarray, norm: Norm, found: Lists, usable: bool
    ) -> None:
        """Ties and barred rows can use up the proposals: then ask for more, or go without."""
        depth = found.rows.shape[2]
        first_try = depth + 1 if queries.tags.max() < 0 else depth + depth // 3 + 4
        for count in (first_try, 4 * first_try) if usable else ():
            if len(waiting) and count < len(self.block.rows):
                pieces = [
                    waiting[some] for some in spans(len(waiting), _PROPOSALS_AT_ONCE // count)
                ]
                left = [self._propose(queries, piece, norm, count, found) for piece in pieces]
                waiting = np.concatenate(left)
        if len(waiting):
            lists = empty_lists(1, len(waiting), depth)
            self._fallback(norm).search(Tagged(queries.X[waiting], queries.tags[waiting]), lists)
            found.distances[:, waiting], found.rows[:, waiting] = lists

    def _propose(
        self, queries: Tagged, some: np.ndarray, norm: Norm, count: int, found: Lists
    ) -> np.ndarray:
        """Fill the lists of ``some`` queries. Returns those whose lists may be incomplete."""
        own = Tagged(queries.X.take(some, axis=0), queries.tags[some])
        # The largest difference is at most any Minkowski distance, so it stands in safely.
        p = norm.p if norm.p <= _HIGHEST_POWER else np.inf
        reached, proposed = self._tree(norm.width).query(own.X[:, : norm.width], count, p=p)
        starts = np.arange(len(some))[:, None] * count
        distances, rows = (side[0] for side in empty_lists(1, len(some), found.rows.shape[2]))
        block, stretches = (
            Tagged(self.block.X, self.block.tags),
            np.dstack([starts, starts + count]),
        )
        rerank(own, block, self.block.rows, proposed.ravel(), stretches, norm, distances, rows)
        found.distances[0, some], found.rows[0, some] = distances, rows
        last = np.sqrt(2 * distances[:, -1]) if norm.half_square else distances[:, -1]
        return some[reached[:, -1] <= np.maximum(last * (1 + 1e-8), _SMALLEST)]

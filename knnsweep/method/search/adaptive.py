"""Choosing between a tree and a pruned scan, from the rows themselves.

Features that depend on each other, or differ greatly in scale, leave the rows in few dimensions.
A tree then does well however many features there are.
"""

import numpy as np

from knnsweep.kernels.lists import Lists, Tagged, empty_lists
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.search import paces
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.pruned import PrunedIndex
from knnsweep.method.search.tree import TreeIndex

_TRIAL_QUERIES, _SAMPLE_ROWS, _NEAREST = 16, 512, 10
_LOWEST_DIMENSION = 2
# Each width's tree holds a copy of the rows.
_MOST_FEATURES = 128


def may_grow_trees(norms: tuple[Norm, ...]) -> bool:
    return sum({norm.width for norm in norms}) <= _MOST_FEATURES


def local_dimension(distances: np.ndarray) -> float:
    """Levina and Bickel's estimate, from how fast each row of distances grows at its near end."""
    nearest = np.sort(distances)[:, :_NEAREST]
    with np.errstate(all="ignore"):
        # Copies of a query would otherwise count as infinitely near.
        growth = np.log(np.fmin(nearest[:, -1:] / nearest[:, :-1], 20))
        return float(1 / growth.mean())


def _evenly(values: np.ndarray, count: int) -> np.ndarray:
    return np.ascontiguousarray(values[:: -(-len(values) // count)])


class AdaptiveIndex(Index):
    def __init__(self, block: Block, geometry: Geometry, experience: Experience) -> None:
        super().__init__(block, geometry)
        self.experience = experience
        self._pruned = PrunedIndex(block, geometry, experience)
        self._tree = TreeIndex(block, geometry)

    def search(self, queries: Tagged, lists: Lists) -> None:
        depth, experience = lists.rows.shape[2], self.experience
        if experience.suits_a_tree is None and self._tree_pays(depth, _LOWEST_DIMENSION):
            trial = Tagged(*(_evenly(side, _TRIAL_QUERIES) for side in queries))
            experience.suits_a_tree = self._looks_flat(trial, depth) and self._wins(trial, depth)
        (self._tree if experience.suits_a_tree else self._pruned).search(queries, lists)

    def _tree_pays(self, depth: int, dimension: float) -> bool:
        sizes = len(self.block.rows), self.experience.n_queries
        norms = self.geometry.norms
        return may_grow_trees(norms) and paces.tree_pays(norms, *sizes, depth, dimension)

    def _looks_flat(self, trial: Tagged, depth: int) -> bool:
        sample, last = _evenly(self.block.X, _SAMPLE_ROWS), self.geometry.n_settings - 1
        distances = self.geometry.matrix(trial.X, sample, last)
        if self.geometry.norms[last].half_square:
            distances = np.sqrt(distances)
        return self._tree_pays(depth, local_dimension(distances))

    def _wins(self, trial: Tagged, depth: int) -> bool:
        """Boxes fit slanted rows badly, which only the tree itself can show."""
        norms = self.geometry.norms
        steps = self._tree.count_steps(trial, empty_lists(len(norms), len(trial.X), depth))
        spent = sum(count * paces.tree_step(norm) for count, norm in zip(steps, norms, strict=True))
        return spent < len(trial.X) * paces.pruned_query(norms, len(self.block.rows), depth)

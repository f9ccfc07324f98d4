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
from knnsweep.method.slicing import evenly, spans

SCANNED_ROWS = 2**15
"""A scan slows once its estimates outgrow the cache, where a tree gains from every row."""
_TRIAL_QUERIES, _SAMPLE_ROWS, _NEAREST = 16, 512, 10
_LOWEST_DIMENSION = 2
# Each width's tree holds a copy of the rows.
_MOST_FEATURES = 128


def may_grow_trees(norms: tuple[Norm, ...]) -> bool:
    return sum({norm.width for norm in norms}) <= _MOST_FEATURES


def tree_may_pay(
    norms: tuple[Norm, ...],
    n_rows: int,
    n_queries: float,
    depth: int,
    dimension: float = _LOWEST_DIMENSION,
) -> bool:
    return may_grow_trees(norms) and paces.tree_pays(norms, n_rows, n_queries, depth, dimension)


def local_dimension(distances: np.ndarray) -> float:
    """Levina and Bickel's estimate, from how fast each row of distances grows at its near end."""
    nearest = np.sort(distances)[:, :_NEAREST]
    with np.errstate(all="ignore"):
        # Copies of a query would otherwise count as infinitely near.
        growth = np.log(np.fmin(nearest[:, -1:] / nearest[:, :-1], 20))
        return float(1 / growth.mean())


class AdaptiveIndex(Index):
    def __init__(self, block: Block, geometry: Geometry, experience: Experience) -> None:
        super().__init__(block, geometry)
        self.experience = experience
        self._tree = TreeIndex(block, geometry)
        self._scans = [
            PrunedIndex(Block(*(field[some] for field in block)), geometry, experience)
            for some in spans(len(block.rows), SCANNED_ROWS)
        ]

    def search(self, queries: Tagged, lists: Lists) -> None:
        depth, experience = lists.rows.shape[2], self.experience
        sizes = self.geometry.norms, len(self.block.rows), experience.n_queries, depth
        if experience.suits_a_tree is None and tree_may_pay(*sizes):
            trial = Tagged(*(evenly(side, _TRIAL_QUERIES) for side in queries))
            looks_flat = tree_may_pay(*sizes, self._dimension(trial.X))
            experience.suits_a_tree = looks_flat and self._tree_wins(trial, depth)
        for index in [self._tree] if experience.suits_a_tree else self._scans:
            index.search(queries, lists)

    def _dimension(self, Q: np.ndarray) -> float:
        sample, last = evenly(self.block.X, _SAMPLE_ROWS), self.geometry.n_settings - 1
        distances = self.geometry.matrix(Q, sample, last)
        if self.geometry.norms[last].half_square:
            distances = np.sqrt(distances)
        return local_dimension(distances)

    def _tree_wins(self, trial: Tagged, depth: int) -> bool:
        """Boxes fit slanted rows badly, which only the tree itself can show."""
        norms = self.geometry.norms
        steps = self._tree.count_steps(trial, empty_lists(len(norms), len(trial.X), depth))
        spent = sum(count * paces.tree_step(norm) for count, norm in zip(steps, norms, strict=True))
        return spent < len(trial.X) * paces.pruned_query(norms, len(self.block.rows), depth)

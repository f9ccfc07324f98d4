"""Exact Minkowski search that evaluates only the rows float32 estimates cannot rule out."""

import numpy as np

from knnsweep.kernels import pruning
from knnsweep.kernels.estimates import GROUP, POWERS_PER_PASS, SEVERAL, Packed, estimate, pack
from knnsweep.kernels.lanes import DOUBLES, SINGLES
from knnsweep.kernels.lists import Lists, make_candidates
from knnsweep.kernels.pruning import RUN, Scratch, Stage, refine
from knnsweep.kernels.reranking import Tagged
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import UNTAGGED_QUERY, Block, Index
from knnsweep.method.search.stages import plan_stages

_SAMPLE = 33
PLANE_BYTES = 2**22


def _frame(X: np.ndarray) -> tuple[np.ndarray, float]:
    """A centre and a power of two that bring a typical row's largest coordinate into [2, 4).

    Medians of a sample, so that outliers do not decide them. They affect speed, never results.
    """
    sample = np.sort(X[:: max(1, len(X) // _SAMPLE)].astype(np.float64), axis=0)
    centre = sample[len(sample) // 2]
    radii = np.sort(np.abs(X[:: max(1, len(X) // _SAMPLE)] - centre).max(axis=1))
    radius = radii[len(radii) // 2] or radii[-1]
    return centre, 2.0 ** int(np.clip(2 - np.frexp(radius)[1], -1000, 1000))


def _odd_multiple(length: int, unit: int) -> int:
    """Strides that are odd multiples keep rows from falling on the same cache sets."""
    return (-(-length // unit) | 1) * unit


class PrunedIndex(Index):
    def __init__(self, block: Block, geometry: Geometry) -> None:
        super().__init__(block, geometry)
        self.width = max(norm.width for norm in geometry.norms)
        self.centre, self.scale = _frame(block.X[:, : self.width])
        packed = self._pack(Tagged(block.X, block.tags), SINGLES)
        self.prepared = pruning.Block(block.X, block.rows, packed, self.scale)
        self.stages = plan_stages(geometry.norms, True)

    def search(self, queries: Tagged, lists: Lists) -> None:
        depth, n_rows = lists.rows.shape[2], len(self.block.rows)
        planes, scratch = self._planes(len(queries.X)), self._scratch(depth)
        tile = planes.shape[1]
        packed, squares = self._pack(queries, GROUP), np.empty(tile, np.float32)
        for first in range(0, len(queries.X), tile):
            some, groups = (
                slice(first, first + tile),
                slice(first // GROUP, (first + tile) // GROUP),
            )
            own, exact = Packed(packed.tiles[groups], packed.tags[some]), queries.X[some]
            evaluated = 0
            for stage in self.stages:
                estimate(stage.job, self.prepared.packed, own, planes, squares)
                evaluated += refine(stage, self.prepared, exact, own, planes, scratch, lists, first)
            # Products cancel where neighbours are far closer than the centre is. It shows as
            # many rows getting through, and differences then rule more of them out.
            if evaluated > len(exact) * len(self.stages) * (4 * depth + n_rows / 50):
                self.stages = plan_stages(self.geometry.norms, False)

    def _pack(self, rows: Tagged, per_tile: int) -> Packed:
        tiles = np.empty((-(-len(rows.X) // per_tile), self.width, per_tile), np.float32)
        pack(rows.X, self.centre, self.scale, tiles)
        tags = np.full(len(tiles) * per_tile, UNTAGGED_QUERY, np.int32)
        tags[: len(rows.tags)] = rows.tags
        return Packed(tiles, tags)

    def _planes(self, n_queries: int) -> np.ndarray:
        count = 1 + max(_planes_used(stage) for stage in self.stages)
        stride = _odd_multiple(len(self.block.rows), RUN)
        groups = np.clip(PLANE_BYTES // (4 * count * stride * GROUP), 2, 32)
        return np.empty((count, min(groups, -(-n_queries // GROUP)) * GROUP, stride), np.float32)

    def _scratch(self, depth: int) -> Scratch:
        depth = min(depth, len(self.block.rows))
        room = _odd_multiple(max(8 * depth, 512) + 2 * RUN, DOUBLES)
        between = max(len(stage.widths) for stage in self.stages)
        minima = np.empty(_odd_multiple(max(4 * depth, 64), SINGLES), np.float32)
        return Scratch(make_candidates(room), minima, np.empty((between + 2, room)))


def _planes_used(stage: Stage) -> int:
    return POWERS_PER_PASS - 1 if stage.job.form == SEVERAL else stage.job.plane

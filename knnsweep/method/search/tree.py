"""Exact search through a k-d tree, for few features and many rows."""

from functools import cache, partial

import numpy as np

from knnsweep.kernels.boxes import enclose, key_by_widest
from knnsweep.kernels.lanes import SINGLES, aligned_empty
from knnsweep.kernels.lists import Lists, Tagged, make_candidates
from knnsweep.kernels.trees import Queries, Tree, search_tree
from knnsweep.method.search.frame import Frame, shifted
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.sketches import Floats
from knnsweep.method.search.stages import plan_rounds

# Queries need only be close enough to share the nodes that fit in a cache.
_QUERY_RUNS = 256


def tree_order(points: np.ndarray, run: int) -> np.ndarray:
    """Positions such that each ``run``, and each pair of runs and so on, is a compact cell."""
    keys, size = np.arange(len(points)), run
    while size < len(keys):
        size *= 2
    while size > run:
        key_by_widest(points, keys, size)
        whole, half = len(keys) - len(keys) % size, size // 2
        keys[:whole].reshape(-1, size).partition(half)
        if len(keys) - whole > half:
            keys[whole:].partition(half)
        size = half
    return keys.astype(np.uint32)


def _boxes(leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tree's ``lows``, ``highs`` and ``children``."""
    counts = [-(-len(leaves) // SINGLES)]
    while counts[0] > 1:
        counts.insert(0, -(-counts[0] // SINGLES))
    ends = np.cumsum(counts)
    boxes = aligned_empty((2, ends[-1], *leaves.shape[1:]), np.float32)
    boxes.fill(np.nan)
    below = leaves, leaves
    for count, end in zip(counts[::-1], ends[::-1], strict=True):
        level = boxes[0, end - count : end], boxes[1, end - count : end]
        enclose(*below, level)
        below = level
    children = [end + SINGLES * np.arange(count) for count, end in zip(counts, ends, strict=True)]
    return boxes[0], boxes[1], np.concatenate(children)


def _grow(block: Block, width: int) -> tuple[Tree, Floats]:
    frame = Frame.of(block.X, width)
    positions = tree_order(shifted(block.X, frame.centre, frame.scale), SINGLES)
    X = block.X[:, :width].take(positions, axis=0)
    sketch = Floats(Tagged(X, block.tags.take(positions)), frame)
    return Tree(X, positions, sketch.block, *_boxes(sketch.block.tiles)), sketch


class TreeIndex(Index):
    def __init__(self, block: Block, geometry: Geometry) -> None:
        super().__init__(block, geometry)
        self._grown = cache(partial(_grow, block))

    def search(self, queries: Tagged, lists: Lists) -> None:
        self.count_steps(queries, lists)

    def count_steps(self, queries: Tagged, lists: Lists) -> list[int]:
        """Search, and return for each setting how many nodes, leaves and rows were measured."""
        depth, steps = min(lists.rows.shape[2], len(self.block.rows)), []
        work = make_candidates(2 * depth + 2 * SINGLES)
        for setting, norm in enumerate(self.geometry.norms):
            (tree, sketch), job = self._grown(norm.width), plan_rounds((norm,))[0].job
            points = shifted(queries.X, sketch.frame.centre, sketch.frame.scale)
            order = tree_order(points, max(len(points) // _QUERY_RUNS, 64))
            asked = Queries(*queries, points, sketch.slacks(queries.X, sketch.block), order)
            own = Lists(lists.distances[setting], lists.rows[setting])
            block = tree, self.block.rows
            steps.append(search_tree(job, norm, sketch.bound(job), block, asked, work, own))
        return steps

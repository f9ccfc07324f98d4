"""Exact Euclidean neighbours of arrays in memory, for fits that need them."""

import numpy as np

from knnsweep.kernels.lists import Tagged, empty_lists
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.reading import as_floats
from knnsweep.method.search.geometry import Minkowski
from knnsweep.method.search.plain import UNTAGGED_QUERY, Block
from knnsweep.method.search.pruned import PrunedIndex
from knnsweep.method.slicing import spans

_BLOCK_ROWS = 16384


def nearest(
    X: np.ndarray, queries: np.ndarray, depth: int, exclude_self: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and rows, (queries, depth). ``exclude_self`` bars row i to query i."""
    geometry, rows = Minkowski([Norm(2.0, X.shape[1], False)]), np.arange(len(X), dtype=np.int32)
    tags = np.arange(len(queries)) if exclude_self else np.full(len(queries), UNTAGGED_QUERY)
    tagged = Tagged(geometry.queries(as_floats(queries)), tags.astype(np.int32))
    lists = empty_lists(1, len(queries), depth)
    for some in spans(len(X), _BLOCK_ROWS):
        PrunedIndex(Block(rows[some], as_floats(X[some]), rows[some]), geometry).search(
            tagged, lists
        )
    return lists.distances[0], lists.rows[0]

"""The unpruned search: every distance, exactly. All faster ways must agree with it."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.lists import Lists, Tagged, admit_matrix, make_candidates
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.slicing import spans

UNTAGGED_QUERY = -2
"""No row has this tag, so it bars none."""
MATRIX_ENTRIES = 2**20


class Block(NamedTuple):
    """Some training rows."""

    rows: np.ndarray
    """Ascending int32 row numbers."""
    X: np.ndarray
    tags: np.ndarray
    """int32. A row is barred to a query with the same tag."""


class Index:
    """One block, ready to be searched. Subclasses find the same lists sooner."""

    def __init__(self, block: Block, geometry: Geometry) -> None:
        """``block.X`` is what ``geometry.rows`` returned."""
        self.block, self.geometry = block, geometry

    def search(self, queries: Tagged, lists: Lists) -> None:
        """Merge this block's nearest rows into ``lists``."""
        work = make_candidates(2 * min(lists.rows.shape[2], len(self.block.rows)) + 8)
        for setting in range(self.geometry.n_settings):
            for some in spans(len(queries.X), MATRIX_ENTRIES // len(self.block.rows)):
                matrix = self.geometry.matrix(queries.X[some], self.block.X, setting)
                if queries.tags[some].max() >= 0:
                    matrix[queries.tags[some, None] == self.block.tags] = np.nan
                own = lists.distances[setting, some], lists.rows[setting, some]
                admit_matrix(matrix, self.block.rows, *own, work)

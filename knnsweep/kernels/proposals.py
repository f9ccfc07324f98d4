"""Keeping a search to the candidates that hashing proposes.

Query i's candidates are ``proposed[start:stop]`` for each (start, stop) in ``stretches[i]``:
positions in the block, which may repeat.
"""

import numpy as np

from knnsweep.kernels.jit import kernel
from knnsweep.kernels.lanes import SINGLES
from knnsweep.kernels.lists import Tagged, insert
from knnsweep.kernels.minkowski import Norm, distance, start_fetching
from knnsweep.kernels.survivors import STRIP, Planes, note_minima


@kernel
def rerank(
    queries: Tagged,
    block: Tagged,
    block_rows: np.ndarray,
    proposed: np.ndarray,
    stretches: np.ndarray,
    norm: Norm,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill empty lists (queries, depth) from the exact distance to each candidate."""
    last_seen_by = np.full(len(block_rows), -1, np.int32)
    for i in range(len(stretches)):
        held = 0
        for stretch in range(stretches.shape[1]):
            for at in range(stretches[i, stretch, 0], stretches[i, stretch, 1]):
                pick = proposed[at]
                start_fetching(block.X, proposed[min(at + 4, len(proposed) - 1)], norm.width)
                is_barred = queries.tags[i] >= 0 and block.tags[pick] == queries.tags[i]
                if last_seen_by[pick] != i and not is_barred:
                    last_seen_by[pick] = i
                    exact = distance(queries.X[i], block.X[pick], norm)
                    held = insert(exact, block_rows[pick], distances[i], rows[i], held)


@kernel
def keep_proposed(proposed: np.ndarray, stretches: np.ndarray, planes: Planes) -> None:
    """Bar all other rows in the first plane, and note its minima again."""
    spare = np.empty(planes.estimates.shape[2], np.float32)
    for i in range(len(stretches)):
        estimates = planes.estimates[0, i]
        for row in range(len(estimates)):
            spare[row], estimates[row] = estimates[row], np.nan
        for start, stop in stretches[i]:
            for pick in proposed[start:stop]:
                estimates[pick] = spare[pick]
        for strip in range(planes.minima.shape[2] // SINGLES):
            note_minima(planes, i, strip * STRIP)

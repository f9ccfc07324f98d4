"""Exact lists from the candidates that an index proposes."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import kernel
from knnsweep.kernels.lists import insert
from knnsweep.kernels.minkowski import Norm, distance, start_fetching


class Tagged(NamedTuple):
    """Coordinates with their tags. A row is barred to a query with the same tag."""

    X: np.ndarray
    tags: np.ndarray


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
    """Fill empty lists (queries, depth).

    Query i's candidates are ``proposed[start:stop]`` for each (start, stop) in ``stretches[i]``:
    positions in the block, which may repeat.
    """
    last_seen_by = np.full(len(block_rows), -1, np.int32)
    repeats = stretches.shape[1] > 1
    for i in range(len(stretches)):
        held = 0
        for stretch in range(stretches.shape[1]):
            for at in range(stretches[i, stretch, 0], stretches[i, stretch, 1]):
                pick = proposed[at]
                start_fetching(block.X, proposed[min(at + 4, len(proposed) - 1)], norm.width)
                if repeats:
                    if last_seen_by[pick] == i:
                        continue
                    last_seen_by[pick] = i
                if queries.tags[i] < 0 or block.tags[pick] != queries.tags[i]:
                    exact = distance(queries.X[i], block.X[pick], norm)
                    held = insert(exact, block_rows[pick], distances[i], rows[i], held)

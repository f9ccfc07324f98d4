"""Cutting lists of neighbours into pieces whose working arrays stay small."""

from collections.abc import Iterator

import numpy as np

from knnsweep.method.neighbours import Neighbours
from knnsweep.method.slicing import spans

WORKING_BYTES = 32 << 20
MOST_STREAMED = 2048
"""Queries that share a pass over the training rows."""


def piece_size(bytes_each: int) -> int:
    return max(1, WORKING_BYTES // max(bytes_each, 1))


def pick(lists: Neighbours, which: slice | np.ndarray) -> Neighbours:
    return Neighbours(*(part[which] for part in lists))


def by_slot(slots: np.ndarray, size: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each slot with the positions that hold it, at most ``size`` at a time."""
    order = np.argsort(slots, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1):
        for piece in spans(len(positions), size):
            yield int(slots[positions[0]]), positions[piece]

"""From one deep list for each query to a list for each split."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from knnsweep.kernels.lists import Lists
from knnsweep.kernels.sifting import Rule, sift
from knnsweep.method.batch import Batch, Scope
from knnsweep.method.neighbours import Neighbours
from knnsweep.method.search.buffers import borrow
from knnsweep.method.slicing import spans
from knnsweep.method.splits import Splits

ENTRIES_AT_ONCE = 2**17
"""List entries handed on together: few enough to be still in cache when they are counted."""
_EVERY_ROW = np.empty(0, np.int32)


class Chain:
    """The nested splits of one holdout, at ``positions`` in a batch."""

    def __init__(self, batch: Batch, positions: list[int], splits: Splits, scope: Scope) -> None:
        self.positions, self.splits, self.scope = np.array(positions), splits, scope
        self.members = [batch.splits[position] for position in positions]
        self.holdout = self.members[0].holdout
        settings = np.arange(batch.n_lists)[:, None]
        self.slots = (settings * len(batch.splits) + self.positions).astype(np.int32)
        self.short: list[tuple[int, np.ndarray]] = []
        """Splits, by position, with queries whose deep lists held too few of their rows."""

    def read_off(
        self, deep: Lists, query_rows: np.ndarray, queries: np.ndarray, depth: int
    ) -> Iterator[Neighbours]:
        """``deep`` has a list for each of ``query_rows``, which the job knows as ``queries``.

        What is yielded is overwritten by the next.
        """
        asked = np.flatnonzero(self.splits.asks(self.holdout, query_rows))
        if self.scope.share == 1 and len(self.members) == 1 and len(asked) == len(queries):
            yield flatten(deep, self.slots, queries)
            return
        for some in spans(len(asked), max(16, ENTRIES_AT_ONCE // (self.slots.size * depth))):
            own = asked[some]
            shape = (*self.slots.shape, len(own), depth)
            lists = Lists(borrow("distances", shape, np.float64), borrow("rows", shape, np.int32))
            short = np.zeros(shape[1:3], dtype=bool)
            sift(deep, own, self._rule(query_rows[own]), *lists, short)
            neighbours = flatten(lists, self.slots, queries[own])
            if short.any():
                for subset in np.flatnonzero(short.any(axis=1)):
                    self.short.append((int(self.positions[subset]), queries[own][short[subset]]))
                complete = np.tile(~short.ravel(), len(self.slots))
                neighbours = Neighbours(*(field[complete] for field in neighbours))
            yield neighbours

    def _rule(self, query_rows: np.ndarray) -> Rule:
        tags = self.splits.tags(self.holdout)
        if tags is None or self.scope.tagged or self.scope.only:
            return Rule(_EVERY_ROW, _EVERY_ROW, self._entries)
        return Rule(tags, tags[query_rows], self._entries)

    @cached_property
    def _entries(self) -> np.ndarray:
        if self.members[0].is_whole:
            return _EVERY_ROW
        ranks, cutoffs = self.splits.ranks(self.members[0]), [m.cutoff for m in self.members]
        steps = np.diff(cutoffs, prepend=0, append=cutoffs[-1] + 1)
        return np.repeat(np.arange(len(steps), dtype=np.int32), steps).take(ranks, mode="clip")


def flatten(lists: Lists, slots: np.ndarray, queries: np.ndarray) -> Neighbours:
    """Lists shaped (*slots.shape, queries, depth), as the votes take them."""
    distances, rows = (side.reshape(-1, side.shape[-1]) for side in lists)
    return Neighbours(distances, rows, slots.repeat(len(queries)), np.tile(queries, slots.size))

"""Queries passing over a block, some groups at a time: estimates, then the survivors' distances."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from knnsweep.kernels.estimates import GROUP, POWERS_PER_PASS, READY, SEVERAL
from knnsweep.kernels.lanes import DOUBLES, SINGLES, aligned_empty
from knnsweep.kernels.lists import Lists, Tagged, empty_lists, make_candidates
from knnsweep.kernels.packing import Packed
from knnsweep.kernels.pruning import Asked, refine
from knnsweep.kernels.survivors import RUN, STRIP, Planes, Scratch
from knnsweep.method.search.buffers import MOST_KEPT_BYTES, borrow, odd_multiple
from knnsweep.method.search.plain import Block
from knnsweep.method.search.sketches import Sketch
from knnsweep.method.search.stages import Round
from knnsweep.method.slicing import spans

ENDLESS = 2**62
# Larger planes crowd the packed rows out of the cache. Wide rows do not fit there in any case, and
# then more queries should share each reading of them.
_PLANE_BYTES, _WIDE_PLANE_BYTES, _WIDE = 2**21, 2**23, 512

Barring = Callable[[slice | np.ndarray, Planes], None]
"""Bars more rows in the estimates of some of the queries."""


class Scan:
    def __init__(
        self,
        block: Block,
        rounds: Sequence[Round],
        queries: Tagged,
        lists: Lists,
        bar: Barring | None,
    ) -> None:
        self.block, self.queries, self.lists, self.bar = block, queries, lists, bar
        self.given_up = np.zeros(lists.rows.shape[:2], bool)
        """(settings, queries): the lists that have yet to see this block."""
        self._planes = _planes(rounds, len(block.rows), len(queries.X))
        self._scratch = _scratch(rounds, len(block.rows), lists.rows.shape[2])
        self._packed = cache(lambda sketch: sketch.pack_queries(queries))

    def parts(self) -> Iterator[slice]:
        """Of the queries, in whole groups that the planes have room for."""
        n_queries, room = len(self.queries.X), self._planes.estimates.shape[1]
        for groups in spans(-(-n_queries // GROUP), room // GROUP):
            yield slice(groups.start * GROUP, min(groups.stop * GROUP, n_queries))

    def run(self, round_: Round, sketch: Sketch, part: slice, patience: int = ENDLESS) -> int:
        """Update the part's lists. ``patience`` and the result are those of ``refine``."""
        (job, stage, _), (packed, slacks), planes = round_, self._packed(sketch), self._planes
        if job.form != READY:
            sketch.estimate(job, sketch.block, _part_of(packed, part), planes)
        if self.bar:
            self.bar(part, planes)
        given_up = self.given_up[stage.setting]
        asked = Asked(self.queries.X[part], slacks[part], part.start, patience, given_up)
        block = self.block.X, self.block.rows
        return refine(stage, sketch.bound(job), block, asked, planes, self._scratch, self.lists)

    def finish(self, round_: Round, sketch: Sketch) -> None:
        """Search again, to the end, for the round's lists that were given up."""
        setting, bar = round_.stage.setting, self.bar
        left = np.flatnonzero(self.given_up[setting])
        queries = Tagged(*(side[left] for side in self.queries))
        lists = Lists(*(side[setting, left][None] for side in self.lists))
        own = round_._replace(stage=round_.stage._replace(setting=0))
        own_bar = bar and (lambda some, planes: bar(left[some], planes))
        again = Scan(self.block, [own], queries, lists, own_bar)
        for part in again.parts():
            again.run(own, sketch, part)
        for side, found in zip(self.lists, lists, strict=True):
            side[setting, left] = found[0]


def _part_of(queries: Packed, part: slice) -> Packed:
    tiles, tags, squares, residues = queries
    groups = slice(part.start // GROUP, -(-part.stop // GROUP))
    own = slice(part.start, groups.stop * GROUP)
    return Packed(tiles[groups], tags[own], squares[own], residues[own])


def _planes(rounds: Sequence[Round], n_rows: int, n_queries: int) -> Planes:
    count = max(POWERS_PER_PASS if job.form == SEVERAL else job.plane + 1 for job, *_ in rounds)
    stride = odd_multiple(n_rows, STRIP)
    room = min(_PLANE_BYTES, MOST_KEPT_BYTES // count)
    if max(job.end - job.begin for job, *_ in rounds) >= _WIDE:
        room = _WIDE_PLANE_BYTES // count
    groups = min(max(room // (4 * stride * GROUP), 2), 32)
    shape = count, min(groups, -(-n_queries // GROUP)) * GROUP
    return Planes(
        borrow("estimates", (*shape, stride), np.float32),
        borrow("minima", (*shape, -(-n_rows // STRIP) * SINGLES), np.float32),
    )


def _scratch(rounds: Sequence[Round], n_rows: int, depth: int) -> Scratch:
    wanted = min(depth, n_rows)
    room = odd_multiple(max(8 * wanted, 512) + 2 * RUN, DOUBLES)
    between = [own.stage.widths for own in rounds if len(own.stage.widths)]
    span = max((widths[-1] - widths[0] + 1 for widths in between), default=0)
    minima = aligned_empty((odd_multiple(max(4 * wanted, 64), SINGLES),), np.float32)
    return Scratch(make_candidates(room), minima, np.empty((span + 2, room)), empty_lists(depth))

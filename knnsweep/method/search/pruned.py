"""Exact Minkowski search that evaluates only the rows that estimates cannot rule out."""

from collections.abc import Callable
from functools import cache

import numpy as np

from knnsweep.kernels.estimates import GROUP, POWERS_PER_PASS, READY, SEVERAL
from knnsweep.kernels.lanes import DOUBLES, SINGLES, aligned_empty
from knnsweep.kernels.lists import Lists, Tagged, make_candidates
from knnsweep.kernels.packing import Packed
from knnsweep.kernels.pruning import refine
from knnsweep.kernels.survivors import RUN, STRIP, Planes, Scratch
from knnsweep.method.search import subspace
from knnsweep.method.search.buffers import MOST_KEPT_BYTES, borrow, odd_multiple
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.frame import Frame, shifted
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.sketches import Bytes, Floats, Quads, Sketch, Words
from knnsweep.method.search.stages import Round, plan_rounds
from knnsweep.method.slicing import spans

# For each kind of sketch, the next more exact one, and the share of the rows that may get past it
# before that one would be quicker.
_FALLBACKS = {
    "subspace": ("words", 1 / 50),
    "quads": ("words", 1 / 200),
    "words": ("floats", 1 / 40),
    "bytes": ("floats", 1 / 16),
}
# Packing a row costs about as much as this many exact distances to it.
_FEW_LISTS = 3
# With fewer features, or fewer rows for each neighbour, exact distances outweigh what quads save.
_FEWEST_QUAD_FEATURES, _ROWS_PER_NEIGHBOUR = 24, 100
# Larger planes crowd the packed rows out of the cache.
_PLANE_BYTES = 2**21
_QUICKEST = {1.0: "bytes", 2.0: "words"}

Barring = Callable[[slice, Planes], None]
"""Bars more rows in the estimates of some of the queries."""


def quickest_kind(round_: Round, n_rows: int, depth: int) -> str:
    """Short of a subspace, which depends on the values."""
    norm = round_.stage.norm
    kind = _QUICKEST.get(norm.p, "floats") if round_.alone and norm.width >= 6 else "floats"
    has_the_width = _FEWEST_QUAD_FEATURES <= norm.width <= Quads.MOST_FEATURES
    has_the_rows = n_rows >= _ROWS_PER_NEIGHBOUR * depth
    return "quads" if kind == "words" and has_the_width and has_the_rows else kind


def _part_of(queries: Packed, groups: slice) -> Packed:
    tiles, tags, squares, residues = queries
    own = slice(groups.start * GROUP, groups.stop * GROUP)
    return Packed(tiles[groups], tags[own], squares[own], residues[own])


class PrunedIndex(Index):
    """Starts with the cheapest estimates, and turns to finer ones if too many rows get past."""

    def __init__(
        self, block: Block, geometry: Geometry, experience: Experience | None = None
    ) -> None:
        super().__init__(block, geometry)
        self.rounds, self.experience = plan_rounds(geometry.norms), experience or Experience()
        self.width = max(norm.width for norm in geometry.norms)
        self._served = 0
        self._frames: dict[int, Frame] = {}
        self._sketches: dict[tuple[str, int], Sketch] = {}

    def search(self, queries: Tagged, lists: Lists, bar: Barring | None = None) -> None:
        self._served += len(queries.X) * self.geometry.n_settings
        if self._served <= _FEW_LISTS and self.geometry.norms[0].p in _QUICKEST and not bar:
            super().search(queries, lists)
            return
        depth, block = lists.rows.shape[2], (self.block.X, self.block.rows)
        planes, scratch = self._planes(len(queries.X)), self._scratch(depth)
        packed_for = cache(lambda sketch: sketch.pack_queries(queries))
        kinds = self.experience.kinds
        for groups in spans(-(-len(queries.X) // GROUP), planes.estimates.shape[1] // GROUP):
            some = slice(groups.start * GROUP, groups.stop * GROUP)
            for number, round_ in enumerate(self.rounds):
                if number not in kinds:
                    kinds[number] = self._first_kind(round_, depth)
                sketch, job = self._sketch(kinds[number], round_), round_.job
                packed, slacks = packed_for(sketch)
                if job.form != READY:
                    sketch.estimate(job, sketch.block, _part_of(packed, groups), planes)
                if bar:
                    bar(some, planes)
                asked, bound = (queries.X[some], slacks[some], some.start), sketch.bound(job)
                evaluated = refine(round_.stage, bound, block, asked, planes, scratch, lists)
                self._review(number, evaluated / len(asked[0]), depth)

    def _review(self, number: int, evaluated_per_query: float, depth: int) -> None:
        finer, share = _FALLBACKS.get(self.experience.kinds[number], ("floats", 1))
        if evaluated_per_query > 4 * depth + 64 + 2 * share * len(self.block.rows):
            self.experience.kinds[number] = finer

    def _first_kind(self, round_: Round, depth: int) -> str:
        width, experience, held = round_.stage.norm.width, self.experience, len(self.block.rows)
        # Small blocks start their thresholds too often to count as one large one.
        n_rows = min(max(experience.n_rows, held), 8 * held)
        kind = quickest_kind(round_, n_rows, depth)
        is_euclidean = kind in ("words", "quads")
        if is_euclidean and subspace.may_pay(n_rows, experience.n_queries, width, depth):
            frame, sample = self._frame(width), subspace.sample_rows(self.block.X)
            sample = shifted(sample, frame.centre, frame.scale)
            experience.basis = subspace.leading_directions(sample)
            if experience.basis is not None:
                return "subspace"
        return kind

    def _sketch(self, kind: str, round_: Round) -> Sketch:
        widest = self.width if kind == "floats" else round_.job.end
        if (kind, widest) not in self._sketches:
            rows, frame = Tagged(self.block.X, self.block.tags), self._frame(widest)
            if kind == "subspace":
                self._sketches[kind, widest] = Words(rows, frame, self.experience.basis)
            else:
                kinds = {"floats": Floats, "words": Words, "quads": Quads, "bytes": Bytes}
                self._sketches[kind, widest] = kinds[kind](rows, frame)
        return self._sketches[kind, widest]

    def _frame(self, width: int) -> Frame:
        if width not in self._frames:
            self._frames[width] = Frame.of(self.block.X, width)
        return self._frames[width]

    def _planes(self, n_queries: int) -> Planes:
        jobs = [round_.job for round_ in self.rounds]
        count = max(POWERS_PER_PASS if job.form == SEVERAL else job.plane + 1 for job in jobs)
        stride = odd_multiple(len(self.block.rows), STRIP)
        room = min(_PLANE_BYTES, MOST_KEPT_BYTES // count)
        groups = min(max(room // (4 * stride * GROUP), 2), 32)
        shape = count, min(groups, -(-n_queries // GROUP)) * GROUP
        strips = -(-len(self.block.rows) // STRIP)
        return Planes(
            borrow("estimates", (*shape, stride), np.float32),
            borrow("minima", (*shape, strips * SINGLES), np.float32),
        )

    def _scratch(self, depth: int) -> Scratch:
        depth = min(depth, len(self.block.rows))
        room = odd_multiple(max(8 * depth, 512) + 2 * RUN, DOUBLES)
        between = [own.stage.widths for own in self.rounds if len(own.stage.widths)]
        span = max((widths[-1] - widths[0] + 1 for widths in between), default=0)
        minima = aligned_empty((odd_multiple(max(4 * depth, 64), SINGLES),), np.float32)
        return Scratch(make_candidates(room), minima, np.empty((span + 2, room)))

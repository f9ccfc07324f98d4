"""Exact Minkowski search that evaluates only the rows that estimates cannot rule out."""

from knnsweep.kernels.lists import Lists, Tagged
from knnsweep.method.search import subspace
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.frame import Frame, shifted
from knnsweep.method.search.geometry import Geometry
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.scanning import Barring, Scan
from knnsweep.method.search.sketches import Bytes, Floats, Quads, Sketch, Words
from knnsweep.method.search.stages import Round, plan_rounds

# For each kind of sketch, the next more exact one, and the share of the rows that may get past it
# before that one would be quicker.
_FALLBACKS = {
    "subspace": ("quads", 1 / 150),
    "quads": ("words", 1 / 200),
    "words": ("floats", 1 / 40),
    "bytes": ("floats", 1 / 32),
}
# A query's float estimates cost about as much as exact distances to this share of the rows.
_FLOATS_SHARE = 1 / 16
# Packing a row costs about as much as this many exact distances to it.
_FEW_LISTS = 3
# With fewer features, or fewer rows for each neighbour, exact distances outweigh what quads save.
# Below the ample width, the rows needed grow as its inverse square (measured at 32, 64 and 256).
_FEWEST_QUAD_FEATURES, _AMPLE_WIDTH, _ROWS_PER_NEIGHBOUR = 24, 100, 100
_QUICKEST = {1.0: "bytes", 2.0: "words"}


def quickest_kind(round_: Round, n_rows: int, depth: int) -> str:
    """Short of a subspace, which depends on the values."""
    norm = round_.stage.norm
    kind = _QUICKEST.get(norm.p, "floats") if round_.alone and norm.width >= 6 else "floats"
    has_the_width = _FEWEST_QUAD_FEATURES <= norm.width <= Quads.MOST_FEATURES
    has_the_rows = n_rows >= _ROWS_PER_NEIGHBOUR * depth * max(_AMPLE_WIDTH / norm.width, 1) ** 2
    return "quads" if kind == "words" and has_the_width and has_the_rows else kind


class PrunedIndex(Index):
    """Starts with the cheapest estimates, and turns to finer ones if too many rows get past.

    It does so for single queries, such as outliers that integers cannot hold, and then for all.
    """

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
        scan = Scan(self.block, self.rounds, queries, lists, bar)
        for part in scan.parts():
            for number in range(len(self.rounds)):
                self._advance(scan, number, part)
        for number, round_ in enumerate(self.rounds):
            if round_.alone and (left := scan.given_up[round_.stage.setting].sum()):
                kind = "floats" if left > 2 * _FEW_LISTS else self.experience.kinds[number]
                scan.finish(round_, self._sketch(kind, round_))

    def _advance(self, scan: Scan, number: int, part: slice) -> None:
        round_, experience, depth = self.rounds[number], self.experience, scan.lists.rows.shape[2]
        if number not in experience.kinds:
            first = self._first_kind(round_, depth)
            experience.kinds[number] = experience.first_kinds[number] = first
        kind, n_rows = experience.kinds[number], len(self.block.rows)
        if kind == "floats":
            scan.run(round_, self._sketch(kind, round_), part)
            return
        (finer, share), usual = _FALLBACKS[kind], 4 * depth + 64
        patience = usual + int(_FLOATS_SHARE * n_rows)
        spent = scan.run(round_, self._sketch(kind, round_), part, patience)
        excess = spent - (part.stop - part.start) * (usual + 2 * share * n_rows)
        # A few hard queries do not repay packing the block anew.
        debt = max(experience.debts.get(number, 0.0) + excess / n_rows, 0.0)
        if debt >= 1:
            experience.kinds[number], debt = finer, 0.0
        experience.debts[number] = debt

    def _first_kind(self, round_: Round, depth: int) -> str:
        width, experience, held = round_.stage.norm.width, self.experience, len(self.block.rows)
        # Small blocks start their thresholds too often to count as one large one.
        n_rows = min(max(experience.n_rows, held), 8 * held)
        kind = quickest_kind(round_, n_rows, depth)
        if kind == "quads" and subspace.may_pay(n_rows, experience.n_queries, width, depth):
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

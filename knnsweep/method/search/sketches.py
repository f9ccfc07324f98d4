"""Compact copies of a block that estimates are read from, each with the bound that makes it safe.

Below, u is float32's roundoff. Converting moves a row x by at most u * |x|. A row within d of a
query q has |x| <= |q| + d, so every error is bounded through the query and d alone, however wild
the block's other rows are.
"""

import math

import numpy as np

from knnsweep.kernels import estimates, packing
from knnsweep.kernels.estimates import GROUP, Pass
from knnsweep.kernels.lanes import SINGLES, aligned_empty
from knnsweep.kernels.lists import Tagged
from knnsweep.kernels.packing import Packed, Shifting
from knnsweep.kernels.survivors import Bound
from knnsweep.kernels.transposing import regroup
from knnsweep.method.search.buffers import borrow, odd_multiple
from knnsweep.method.search.frame import Frame, shifted
from knnsweep.method.search.plain import UNTAGGED_QUERY
from knnsweep.method.search.stages import least_difference
from knnsweep.method.slicing import spans

U = 2.0**-24
_IN_HALF = np.tile(np.eye(2, dtype=np.float32).repeat(2, axis=0), (packing.STRETCH, 1))
"""Which half of a stretch of quads each of its features is in."""


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))


def _usual_most(sizes: np.ndarray) -> float:
    """The largest of some sizes that is not an outlier's."""
    ordered = np.sort(sizes)
    return float(min(ordered[-1], 3 * ordered[len(ordered) * 7 // 8]) or ordered[-1] or 1.0)


def _padded_tags(tags: np.ndarray, unit: int) -> np.ndarray:
    padded = np.full(-(-len(tags) // unit) * unit, UNTAGGED_QUERY, np.int32)
    padded[: len(tags)] = tags
    return padded


def _room(rows: Tagged, steps: int, tile_type: type) -> Packed:
    """Tiles to be filled. Each step of a tile is one vector."""
    tags, per_tile = _padded_tags(rows.tags, SINGLES), 64 // np.dtype(tile_type).itemsize
    tiles = aligned_empty((len(tags) // per_tile, steps, per_tile), tile_type)
    # Spare entries let queries be cut into groups.
    length = len(tags) + GROUP
    return Packed(tiles, tags, np.zeros(length, np.int32), np.zeros(length, np.float32))


def _shifting(X: np.ndarray, centre: np.ndarray, scale: float, width: int) -> Shifting:
    lines = borrow("lines", (SINGLES, odd_multiple(width, SINGLES)), np.float32)
    lines[:, len(centre) :] = 0
    return Shifting(X, centre, scale, lines, borrow("tile", (width, SINGLES), np.float32))


class Sketch:
    """The first ``width`` coordinates of a block, packed."""

    estimate = staticmethod(estimates.estimate_integers)

    def __init__(self, block: Tagged, frame: Frame) -> None:
        self.frame, self.width = frame, len(frame.centre)
        self.block = self.pack(block, are_queries=False)

    def pack(self, rows: Tagged, are_queries: bool) -> Packed:
        raise NotImplementedError

    def pack_queries(self, queries: Tagged) -> tuple[Packed, np.ndarray]:
        """In groups, where rows are in tiles; and their slacks."""
        packed, tags = self.pack(queries, are_queries=True), _padded_tags(queries.tags, GROUP)
        groups = np.empty((len(tags) // GROUP, packed.tiles.shape[1], GROUP), packed.tiles.dtype)
        regroup(packed.tiles, groups)
        return packed._replace(tiles=groups, tags=tags), self.slacks(queries.X, packed)

    def slacks(self, Q: np.ndarray, packed: Packed) -> np.ndarray:
        """For each query, what ``bound`` calls its slack."""
        raise NotImplementedError

    def bound(self, job: Pass) -> Bound:
        raise NotImplementedError

    def _query_lengths(self, Q: np.ndarray, zoom: float = 1.0) -> np.ndarray:
        """The floor stands for values too small for float32."""
        return _lengths(shifted(Q, self.frame.centre, self.frame.scale * zoom)) + 2.0**-80


class Floats(Sketch):
    """Serves every power and width."""

    estimate = staticmethod(estimates.estimate_floats)

    def pack(self, rows: Tagged, are_queries: bool) -> Packed:
        packed = _room(rows, self.width, np.float32)
        shifting = _shifting(rows.X, self.frame.centre, self.frame.scale, self.width)
        packing.pack_floats(shifting, packed)
        return packed

    def slacks(self, Q: np.ndarray, packed: Packed) -> np.ndarray:
        return 2.1 * U * self._query_lengths(Q)

    def bound(self, job: Pass) -> Bound:
        width, p, stretch = job.end, job.p, self.frame.scale * (1 + 4 * U)
        # A roundoff for each term and each pass, and a few for each step of a power.
        factor = math.exp((2 * width + 160) * U)
        if job.form == estimates.LARGEST:
            return Bound(stretch, 1.0, 1.0, 0.0, factor)
        if job.form == estimates.FRACTIONAL:
            factor *= 1.005 * 2.0 ** (0.009 * p)
        # Turns the slack's Euclidean length into its length under p.
        spread = 2.0 ** min(max(1 / p - 0.5, 0.0) * math.log2(width), 1023.0)
        floor = width * least_difference(p) ** p if spread < 2.0**1023 else math.inf
        return Bound(stretch, spread, p, floor, factor)


class Words(Sketch):
    """Euclidean distances between rows rounded to int16, whose products are exact."""

    def __init__(self, block: Tagged, frame: Frame, basis: np.ndarray | None = None) -> None:
        """With a near-orthonormal float32 ``basis``, only the part of a distance within it."""
        self.basis, self.norm, self.error = basis, 1.0, U
        if basis is not None:
            wide, (n_features, kept) = basis.astype(np.float64), basis.shape
            self.norm = math.sqrt(np.abs(wide.T @ wide).sum(axis=1).max())
            # Each of the kept coordinates is a float32 sum over all the features.
            self.error = self.norm * (math.expm1((n_features + 2) * U) * math.sqrt(kept) + 2 * U)
        self.zoom = packing.WORD_RADIUS / (1.3 * _usual_most(_lengths(frame.sample)))
        self.zoom = min(self.zoom, 2.0**60)
        super().__init__(block, frame)

    def pack(self, rows: Tagged, are_queries: bool) -> Packed:
        X, centre, scale = rows.X, self.frame.centre, self.frame.scale * self.zoom
        if self.basis is not None:
            X = np.empty((len(X), self.basis.shape[1]), np.float32)
            for some in spans(len(X), 2**18 // self.width):
                piece = borrow("shifted", (len(X[some]), self.width), np.float32)
                packing.shift_rows(rows.X[some], centre, scale, piece)
                np.matmul(piece, self.basis, out=X[some])
            centre, scale = np.zeros(X.shape[1]), 1.0
        pairs = -(-len(centre) // 2)
        packed = _room(rows, pairs, np.int32)
        packing.pack_words(_shifting(X, centre, scale, 2 * pairs), packed)
        return packed

    def slacks(self, Q: np.ndarray, packed: Packed) -> np.ndarray:
        # Rounding moves each row by at most half the root of its width, and shrinking it into the
        # ball by far less than a half.
        rounding = math.sqrt(2 * packed.tiles.shape[1]) + 1
        return 2.1 * self.error * self._query_lengths(Q, self.zoom) + rounding

    def bound(self, job: Pass) -> Bound:
        stretch = self.frame.scale * self.zoom * (self.norm + self.error + 4 * U)
        return Bound(stretch, 1.0, 2.0, 0.0, 1 + 8 * U)


class Quads(Sketch):
    """Euclidean distances between rows rounded to bytes: twice as quick as words, and coarser."""

    # Beyond this a squared distance could overflow int32.
    MOST_FEATURES = 2**18
    # A query that does not fit is brought closer to every row, and then rules few out.
    _HEADROOM = 0.75

    def __init__(self, block: Tagged, frame: Frame) -> None:
        n_rows, width = frame.sample.shape
        squares = np.zeros((n_rows, -(-width // 64) * 64), np.float32)
        squares[:, :width] = frame.sample**2
        halves = squares.reshape(n_rows, -1, len(_IN_HALF)) @ _IN_HALF
        radius = np.sort(halves, axis=0)[n_rows * 3 // 4].max() ** 0.5
        reach = np.sort(squares.max(axis=1))[n_rows // 2] ** 0.5
        filled = max(radius / packing.QUAD_RADIUS, reach / packing.QUAD_REACH, 2.0**-40)
        self.scale = frame.scale * self._HEADROOM / float(filled)
        super().__init__(block, frame)

    def pack(self, rows: Tagged, are_queries: bool) -> Packed:
        quads = -(-self.width // 4)
        stretches = -(-quads // packing.STRETCH)
        packed = _room(rows, quads + stretches, np.uint32)
        shifting = _shifting(rows.X, self.frame.centre, self.scale, 4 * quads)
        packing.pack_quads(shifting, packing.QUAD_REACH if are_queries else 0, packed)
        return packed

    def slacks(self, Q: np.ndarray, packed: Packed) -> np.ndarray:
        # The last term covers float32's errors, on values that are clipped to under 100.
        residues = packed.residues[: len(Q)].astype(np.float64) + self.block.residues.max()
        return residues * (1 + 1e-3) + 1e-3 * math.sqrt(self.width)

    def bound(self, job: Pass) -> Bound:
        return Bound(self.scale * (1 + 4 * U), 1.0, 2.0, 0.0, 1 + 8 * U)


class Bytes(Sketch):
    """Manhattan distances between rows rounded to bytes.

    By the triangle inequality, rounding adds at most the two rows' own residues.
    """

    def __init__(self, block: Tagged, frame: Frame) -> None:
        sample = frame.sample.astype(np.float64) / frame.scale
        reach = _usual_most(np.abs(sample).max(axis=1))
        low, high = np.maximum(sample.min(axis=0), -reach), np.minimum(sample.max(axis=0), reach)
        span = max(float((high - low).max()), 1e-290)
        # Small whole numbers fit as they are, with no residue.
        whole = span <= 255 and (sample == np.rint(sample)).all()
        self.scale = 1.0 if whole else 230 / span
        margins = (255 / self.scale - (high - low)) / 2
        self.low = frame.centre + low - (np.floor(margins) if whole else margins)
        super().__init__(block, frame)

    def pack(self, rows: Tagged, are_queries: bool) -> Packed:
        octets = -(-self.width // 8)
        packed = _room(rows, octets, np.int64)
        packing.pack_bytes(_shifting(rows.X, self.low, self.scale, 8 * octets), packed)
        return packed

    def slacks(self, Q: np.ndarray, packed: Packed) -> np.ndarray:
        # Each value is off by up to 256 u before it is rounded, and a residue by u for each term.
        return packed.residues[: len(Q)].astype(np.float64) + self.width * U * (1024 + self.width)

    def bound(self, job: Pass) -> Bound:
        return Bound(self.scale * (1 + 4 * U), 1.0, 1.0, 0.0, 1 + 8 * U)

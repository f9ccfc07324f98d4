"""Local linear regression: a weighted least-squares plane through the neighbours."""

from collections.abc import Iterator

import numpy as np

from knnsweep.kernels.votes import planes
from knnsweep.method.neighbours import Neighbours, Sighting
from knnsweep.method.slicing import spans
from knnsweep.method.votes.pieces import by_slot, pick, piece_size
from knnsweep.method.votes.regressors import BallotGroup, Estimates
from knnsweep.method.votes.streaming import StreamedVote


class Linear:
    """A ``Regressor``. Points are measured from the nearest row, so an offset costs no digits."""

    def __init__(self, group: BallotGroup, vote: StreamedVote) -> None:
        self.group, self.vote = group, vote
        rows = vote.lists.rows[:, 0]
        nearest = _coordinates(group, vote.slot, rows)
        self.queries, self.scale = _locate(group, vote.slot, vote.queries, nearest)
        levels = group.targets[rows]
        self.origins = np.hstack([nearest, levels])
        self.scales = np.hstack([np.ones_like(nearest) * self.scale, np.ones_like(levels)])
        shape = nearest.shape[1], levels.shape[1]
        self.scatters = [planes.make_scatters(len(rows), *shape) for _ in group.rules]
        self.scratch = planes.make_scratch(*shape)

    @staticmethod
    def on_lists(group: BallotGroup, lists: Neighbours, ks: np.ndarray) -> Estimates:
        n_targets = group.targets.shape[1]
        for slot, positions in by_slot(lists.slots, len(lists.slots)):
            size = _width(group, pick(lists, positions[:1])) + n_targets
            each = 8 * (4 * lists.rows.shape[1] * size + len(ks) * n_targets)
            for piece in spans(len(positions), piece_size(each)):
                some = pick(lists, positions[piece])
                points, queries, scale = _local_points(group, slot, some)
                scatters = planes.make_scatters(1, queries.shape[1], n_targets)
                scratch = planes.make_scratch(queries.shape[1], n_targets)
                values = group.blank(len(queries), len(ks))
                for place, rule in enumerate(group.rules):
                    problems = points, queries, _scaled(group.ridges[place], scale)
                    planes.planes_of_lists(rule, some, ks, problems, scatters, scratch, values)
                    yield positions[piece], place, values + group.targets[some.rows[:, :1]]

    @staticmethod
    def bytes_per_query(group: BallotGroup, lists: Neighbours) -> int:
        width = _width(group, lists)
        return 8 * len(group.rules) * (width + group.targets.shape[1]) * (width + 4)

    def see(self, sighting: Sighting) -> None:
        points = np.ascontiguousarray(
            np.hstack([sighting.coordinates, self.group.targets[sighting.rows]])
        )
        for rule, scatters in zip(self.group.rules, self.scatters, strict=True):
            weights = self.vote.weights(rule, sighting.distances)
            planes.absorb_block(weights, points, self.origins, self.scales, scatters, self.scratch)

    def finish(self) -> Iterator[np.ndarray]:
        levels = self.origins[:, self.queries.shape[1] :]
        for ridge, scatters in zip(self.group.ridges, self.scatters, strict=True):
            values, ridges = np.empty(levels.shape), _scaled(ridge, self.scale)
            planes.planes_of_scatters(scatters, self.queries, ridges, self.scratch, values)
            yield values + levels


def _width(group: BallotGroup, lists: Neighbours) -> int:
    return group.surroundings.query_coordinates(int(lists.slots[0]), lists.queries[:1]).shape[1]


def _coordinates(group: BallotGroup, slot: int, rows: np.ndarray) -> np.ndarray:
    """The coordinates of an array of rows, each read once. Padding gets zeros."""
    wanted = np.unique(rows[rows >= 0])
    found = group.surroundings.coordinates(slot, wanted)
    padded = np.vstack([np.zeros(found.shape[1]), found])
    return padded[np.searchsorted(wanted, rows, side="right")]


def _locate(
    group: BallotGroup, slot: int, queries: np.ndarray, nearest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Queries as scaled offsets from their nearest rows, and the (queries, 1) scales.

    A scale is a power of two, which rounds nothing and keeps squares within float64's range.
    """
    points = group.surroundings.query_coordinates(slot, queries)
    size = np.maximum(abs(points), abs(nearest)).max(axis=1, keepdims=True)
    # Coordinates of an everyday size are left alone, as are the zeros that hide their size.
    exponent = np.frexp(size)[1].clip(-1000, 1000)
    scale = np.ldexp(1.0, np.where(abs(exponent) > 200, -exponent, 0))
    return np.ascontiguousarray((points - nearest) * scale), scale


def _scaled(ridge: float, scale: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # An infinite ridge is right: it leaves no slope.
        return ridge * scale[:, 0] * scale[:, 0]


def _local_points(
    group: BallotGroup, slot: int, lists: Neighbours
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each list's points and query, measured from its nearest row, and their scale."""
    rows = np.where(lists.rows < 0, lists.rows[:, :1], lists.rows)
    offsets = _coordinates(group, slot, rows)
    queries, scale = _locate(group, slot, lists.queries, offsets[:, 0])
    offsets = (offsets - offsets[:, :1]) * scale[:, :, None]
    if offsets.shape[2] > offsets.shape[1]:
        # The slope lies in the span of the offsets, so a basis of it can replace wide coordinates.
        # QR builds it one neighbour at a time, so the first k use only k - 1 coordinates.
        spanning = np.concatenate([offsets[:, 1:], queries[:, None]], axis=1)
        turned = np.swapaxes(np.linalg.qr(spanning.swapaxes(1, 2), mode="r"), 1, 2)
        offsets = np.concatenate([np.zeros_like(turned[:, :1]), turned[:, :-1]], axis=1)
        queries = np.ascontiguousarray(turned[:, -1])
    targets = group.targets[rows]
    points = np.concatenate([offsets, targets - targets[:, :1]], axis=2)
    return np.ascontiguousarray(points), queries, scale

"""The weighted mean and median of the neighbours' targets, and what a regressor must offer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knnsweep.kernels.votes import averages
from knnsweep.method.neighbours import Neighbours, Sighting, Surroundings
from knnsweep.method.slicing import spans
from knnsweep.method.votes.pieces import pick, piece_size
from knnsweep.method.votes.streaming import StreamedVote

Estimates = Iterator[tuple[slice | np.ndarray, int, np.ndarray]]
"""Some of the lists, a ballot's place in the group, and its (lists, ks, targets) values."""


@dataclass(frozen=True)
class BallotGroup:
    """The ballots of one regressor."""

    ballots: np.ndarray
    rules: np.ndarray
    ridges: np.ndarray
    targets: np.ndarray
    surroundings: Surroundings

    def blank(self, n_lists: int, n_ks: int) -> np.ndarray:
        return np.zeros((n_lists, n_ks, self.targets.shape[1]))


class Regressor(Protocol):
    """The class answers lists. An instance follows one streamed vote through its pass."""

    def __init__(self, group: BallotGroup, vote: StreamedVote) -> None: ...

    @staticmethod
    def on_lists(group: BallotGroup, lists: Neighbours, ks: np.ndarray) -> Estimates: ...

    @staticmethod
    def bytes_per_query(group: BallotGroup, lists: Neighbours) -> int:
        """What an instance holds for each query of a streamed vote of one search."""

    def see(self, sighting: Sighting) -> None: ...

    def finish(self) -> Iterator[np.ndarray]:
        """Each ballot's (queries, targets) values."""


class Mean:
    """Targets are measured from the nearest row's, so an offset costs no digits."""

    def __init__(self, group: BallotGroup, vote: StreamedVote) -> None:
        self.group, self.vote = group, vote
        self.origins = group.targets[vote.lists.rows[:, 0]]
        self.totals, self.masses = np.zeros((2, len(group.rules), *self.origins.shape))

    @staticmethod
    def on_lists(group: BallotGroup, lists: Neighbours, ks: np.ndarray) -> Estimates:
        for which in spans(len(lists.rows), piece_size(64 * len(ks) * group.targets.shape[1])):
            some = pick(lists, which)
            values = group.blank(len(some.rows), len(ks))
            for place, rule in enumerate(group.rules):
                averages.means_of_lists(rule, some, ks, group.targets, values)
                yield which, place, values

    @staticmethod
    def bytes_per_query(group: BallotGroup, lists: Neighbours) -> int:
        return 24 * len(group.rules) * group.targets.shape[1]

    def see(self, sighting: Sighting) -> None:
        targets = self.group.targets[sighting.rows]
        for rule, totals, masses in zip(self.group.rules, self.totals, self.masses, strict=True):
            weights = self.vote.weights(rule, sighting.distances)
            averages.add_to_means(weights, targets, self.origins, totals, masses)

    def finish(self) -> Iterator[np.ndarray]:
        return iter(self.origins + self.totals / self.masses)


class Median:
    """A median has no running form, so a streamed vote keeps its distances, for few queries."""

    def __init__(self, group: BallotGroup, vote: StreamedVote) -> None:
        self.group, self.vote = group, vote
        self.rows: list[np.ndarray] = []
        self.distances: list[np.ndarray] = []

    @staticmethod
    def on_lists(group: BallotGroup, lists: Neighbours, ks: np.ndarray) -> Estimates:
        each = 8 * group.targets.shape[1] * (3 * lists.rows.shape[1] + len(ks))
        for which in spans(len(lists.rows), piece_size(each)):
            some = pick(lists, which)
            ranked, order = _sorted(group.targets[some.rows].swapaxes(1, 2))
            values = group.blank(len(some.rows), len(ks))
            for place, rule in enumerate(group.rules):
                averages.medians_of_lists(rule, some, ks, ranked, order, values)
                yield which, place, values

    @staticmethod
    def bytes_per_query(group: BallotGroup, lists: Neighbours) -> int:
        return 24 * len(group.targets)

    def see(self, sighting: Sighting) -> None:
        voting = (sighting.distances <= self.vote.radii[:, None]).any(axis=0)
        self.rows.append(sighting.rows[voting])
        self.distances.append(sighting.distances[:, voting])

    def finish(self) -> Iterator[np.ndarray]:
        ranked, order = _sorted(self.group.targets[np.concatenate(self.rows)].T)
        distances = np.ascontiguousarray(np.hstack(self.distances))
        for rule in self.group.rules:
            values = np.empty((len(distances), len(ranked)))
            averages.medians_of_block(self.vote.weights(rule, distances), ranked, order, values)
            yield values


def _sorted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``values`` sorted along the last axis, and the order that does it."""
    order = np.ascontiguousarray(values.argsort())
    return np.ascontiguousarray(np.take_along_axis(values, order, axis=-1)), order

"""The weighted mean and median of the neighbours' targets, and what a regressor must offer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knnsweep.kernels.votes import averages
from knnsweep.method.neighbours import Neighbours, Sighting, Surroundings
from knnsweep.method.slicing import spans
from knnsweep.method.votes.batches import batch_size, pick
from knnsweep.method.votes.crowds import Crowd

Estimates = Iterator[tuple[slice | np.ndarray, int, np.ndarray]]
"""Some of the lists, a ballot's place in the panel, and its (lists, ks, targets) values."""


@dataclass(frozen=True)
class Panel:
    """The ballots of one regressor."""

    ballots: np.ndarray
    rules: np.ndarray
    ridges: np.ndarray
    targets: np.ndarray
    surroundings: Surroundings

    def blank(self, n_lists: int, n_ks: int) -> np.ndarray:
        return np.zeros((n_lists, n_ks, self.targets.shape[1]))


class Regressor(Protocol):
    """The class answers lists. An instance follows one crowd through a pass that all share."""

    def __init__(self, panel: Panel, crowd: Crowd) -> None: ...

    @staticmethod
    def on_lists(panel: Panel, lists: Neighbours, ks: np.ndarray) -> Estimates: ...

    @staticmethod
    def bytes_per_query(panel: Panel, lists: Neighbours) -> int:
        """What an instance holds for each query of a crowd drawn from one search's lists."""

    def see(self, sighting: Sighting) -> None: ...

    def finish(self) -> Iterator[np.ndarray]:
        """Each ballot's (queries, targets) values."""


class Mean:
    def __init__(self, panel: Panel, crowd: Crowd) -> None:
        self.panel, self.crowd = panel, crowd
        self.origins = panel.targets[crowd.lists.rows[:, 0]]
        self.totals, self.masses = np.zeros((2, len(panel.rules), *self.origins.shape))

    @staticmethod
    def on_lists(panel: Panel, lists: Neighbours, ks: np.ndarray) -> Estimates:
        for which in spans(len(lists.rows), batch_size(64 * len(ks) * panel.targets.shape[1])):
            some = pick(lists, which)
            values = panel.blank(len(some.rows), len(ks))
            for place, rule in enumerate(panel.rules):
                averages.means_of_lists(rule, some, ks, panel.targets, values)
                yield which, place, values

    @staticmethod
    def bytes_per_query(panel: Panel, lists: Neighbours) -> int:
        return 24 * len(panel.rules) * panel.targets.shape[1]

    def see(self, sighting: Sighting) -> None:
        targets = self.panel.targets[sighting.rows]
        for rule, totals, masses in zip(self.panel.rules, self.totals, self.masses, strict=True):
            weights = self.crowd.weights(rule, sighting.distances)
            averages.add_to_means(weights, targets, self.origins, totals, masses)

    def finish(self) -> Iterator[np.ndarray]:
        return iter(self.origins + self.totals / self.masses)


class Median:
    """A median has no running form, so a crowd keeps its distances and is made small instead."""

    def __init__(self, panel: Panel, crowd: Crowd) -> None:
        self.panel, self.crowd = panel, crowd
        self.rows: list[np.ndarray] = []
        self.distances: list[np.ndarray] = []

    @staticmethod
    def on_lists(panel: Panel, lists: Neighbours, ks: np.ndarray) -> Estimates:
        each = 8 * panel.targets.shape[1] * (3 * lists.rows.shape[1] + len(ks))
        for which in spans(len(lists.rows), batch_size(each)):
            some = pick(lists, which)
            ranked, order = _sorted(panel.targets[some.rows].swapaxes(1, 2))
            values = panel.blank(len(some.rows), len(ks))
            for place, rule in enumerate(panel.rules):
                averages.medians_of_lists(rule, some, ks, ranked, order, values)
                yield which, place, values

    @staticmethod
    def bytes_per_query(panel: Panel, lists: Neighbours) -> int:
        return 24 * len(panel.targets)

    def see(self, sighting: Sighting) -> None:
        voting = (sighting.distances <= self.crowd.radii[:, None]).any(axis=0)
        self.rows.append(sighting.rows[voting])
        self.distances.append(sighting.distances[:, voting])

    def finish(self) -> Iterator[np.ndarray]:
        ranked, order = _sorted(self.panel.targets[np.concatenate(self.rows)].T)
        distances = np.ascontiguousarray(np.hstack(self.distances))
        for rule in self.panel.rules:
            values = np.empty((len(distances), len(ranked)))
            averages.medians_of_block(self.crowd.weights(rule, distances), ranked, order, values)
            yield values


def _sorted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``values`` sorted along the last axis, and the order that does it."""
    order = np.ascontiguousarray(values.argsort())
    return np.ascontiguousarray(np.take_along_axis(values, order, axis=-1)), order

"""Votes among more rows than a list holds: k="all", and ties that run past a list's end."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from knnsweep.kernels.votes.weights import weigh_block
from knnsweep.method.neighbours import Neighbours, Sighting, Surroundings


@dataclass
class StreamedVote:
    """Some queries of one search, each with every training row within its radius.

    All the ks whose ties overflow a list have the same voters, so one vote serves a query's
    columns from its entry in ``starts`` up to ``stop``.
    """

    surroundings: Surroundings
    slot: int
    lists: Neighbours
    radii: np.ndarray
    """Finite, since a barred row is at inf."""
    starts: np.ndarray
    stop: int
    ties_only: bool
    """Whether only the ballots that include ties take part."""

    @property
    def queries(self) -> np.ndarray:
        return self.lists.queries

    def takes_part(self, rules: np.ndarray) -> np.ndarray:
        return rules["include_ties"] | (not self.ties_only)

    def sightings(self) -> Iterator[Sighting]:
        """One pass over the training rows."""
        for sighting in self.surroundings.stream(self.slot, self.queries):
            if len(sighting.rows):
                yield sighting._replace(distances=np.ascontiguousarray(sighting.distances))

    def prepare(self, rules: np.ndarray) -> None:
        """Make the extra pass that adaptive bandwidths need, ahead of the pass that weighs."""
        self._beyond = self._find_beyond() if rules["adaptive"].any() else self.radii

    def weights(self, rule: Any, distances: np.ndarray) -> np.ndarray:
        """(queries, rows), 0 for a row that does not vote."""
        weights = np.empty(distances.shape)
        weigh_block(rule, distances, self._nearest, self.radii, self._beyond, weights)
        return weights

    @cached_property
    def _nearest(self) -> np.ndarray:
        return self.lists.distances[:, 0].copy()

    def _find_beyond(self) -> np.ndarray:
        """The distance of the nearest row not used, or of the farthest when all are."""
        outside, inside = np.full(len(self.radii), np.inf), np.zeros(len(self.radii))
        for _, distances, _ in self.sightings():
            used = distances <= self.radii[:, None]
            outside = np.minimum(outside, np.where(used, np.inf, distances).min(axis=1))
            inside = np.maximum(inside, np.where(used, distances, 0).max(axis=1))
        return np.where(outside < np.inf, outside, inside)

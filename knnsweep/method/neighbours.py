"""What searches hand to votes."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np


class Neighbours(NamedTuple):
    """Lists ordered by (distance, row), for any mix of searches and queries.

    A list with too few rows ends in (inf, -1), which also shows that no further row exists.
    """

    distances: np.ndarray
    """(lists, depth) float64, C-ordered."""
    rows: np.ndarray
    """(lists, depth) int32, C-ordered: row numbers in the training data."""
    slots: np.ndarray
    """(lists,) int32: each list's search, counted within the job. Equal slots mostly run on."""
    queries: np.ndarray
    """(lists,) int32: each list's query, counted from the start of the job's range."""


class Sighting(NamedTuple):
    """One block of training rows, as some queries see it."""

    rows: np.ndarray
    """(rows,) int32, ascending within and across blocks."""
    distances: np.ndarray
    """(queries, rows) exact distances; inf where the split bars the row."""
    coordinates: np.ndarray
    """(rows, width) in the search's space, float32 or float64."""


class Surroundings(Protocol):
    """What a vote can ask for when the lists alone are not enough."""

    def class_counts(self, slot: int, queries: np.ndarray) -> np.ndarray:
        """(queries, classes): the training rows of each class that each query may use.

        Where that is the same for all the queries, it is a broadcast view of one row.
        """

    def coordinates(self, slot: int, rows: np.ndarray) -> np.ndarray:
        """(rows, width) float64 for ascending, distinct training rows. May read storage."""

    def query_coordinates(self, slot: int, queries: np.ndarray) -> np.ndarray:
        """(queries, width) float64."""

    def stream(self, slot: int, queries: np.ndarray) -> Iterator[Sighting]:
        """Every training row of the search, in pieces of bounded size. One pass over storage."""

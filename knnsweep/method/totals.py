"""Additive statistics of some searches over a range of queries."""

from dataclasses import dataclass, field

import numpy as np


def query_range(n_rows: int, level: int, index: int) -> tuple[int, int]:
    """The ``index``-th of ``2**level`` near-equal ranges of rows.

    Any two such ranges nest or are disjoint, so work saved with one number of workers can be
    combined with work done by another, and no query counts twice.
    """
    return (n_rows * index) >> level, (n_rows * (index + 1)) >> level


@dataclass
class Totals:
    """What a job returns. Its searches all take their queries from the same set of rows."""

    searches: np.ndarray
    """Search numbers, as ``Cells`` counts them."""
    level: int
    index: int
    """With ``level``, the ``query_range`` that was scored."""
    sums: dict[str, np.ndarray]
    """Each shaped (searches, ballots, ks, ...), with length 1 where it does not vary.

    Always ``n_test``, ``seconds`` and ``distance_ties`` (a count of queries), and ``vote_ties``
    for classification; ``recall`` (summed over queries) with LSH; ``confusion`` if kept; and the
    statistics of each score. Impossible cells hold arbitrary values.
    """
    predictions: np.ndarray | None = None
    """(searches, ballots, ks, rows of the range, targets): class numbers or values, if kept.
    NaN for a row that is not one of the search's queries."""
    singular_values: dict[int, np.ndarray] = field(default_factory=dict)
    """By search number, for one search of each fitted PCA or more."""
    failures: dict[int, str] = field(default_factory=dict)
    """By search number, why a fit had no answer. Those searches' cells are impossible."""

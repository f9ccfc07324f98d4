"""The table of scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Score:
    """A quality, derived from statistics that add up over queries."""

    name: str
    task: str
    greater_is_better: bool
    statistics: tuple[str, ...]
    """The entries of ``Totals.sums`` that ``finish`` reads, besides ``n_test``."""
    finish: Callable[[Mapping[str, Any]], Any]
    """From those sums to the score, shaped (searches, ballots, ks)."""


SCORES = {
    score.name: score
    for score in (
        Score("accuracy", "classification", True, ("hits",), lambda s: s["hits"] / s["n_test"]),
    )
}

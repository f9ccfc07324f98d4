"""What every fitted step looks like."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class Tile(NamedTuple):
    """Some of a fit's rows, after the earlier steps. Never empty."""

    rows: np.ndarray
    """Ascending row numbers in the training data."""
    X: np.ndarray
    """(rows, features) float64."""
    targets: np.ndarray
    """(rows,) int32 class numbers, or (rows, targets) float64."""


@dataclass(frozen=True)
class FitRows:
    """The rows that a step is fitted on."""

    tiles: Callable[[], Iterator[Tile]]
    """One pass, in row order. The tiles depend on the data's shape alone, never on chunks."""
    rows: np.ndarray
    targets: np.ndarray
    """The same as the tiles' fields, joined."""
    n_classes: int
    """0 for regression. Some classes may have no row here."""


class Transform:
    """A fitted step."""

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        """The first ``width`` coordinates of float32 or float64 rows, as a C-ordered array.

        A value depends on its own row alone: neither on ``width`` nor on the other rows.
        """
        raise NotImplementedError


class Step:
    """A transform before fitting. Subclasses are frozen dataclasses, equal when fits are."""

    def fit(self, training: FitRows) -> Transform:
        """Raises ``FitError`` when the fit has no answer."""
        raise NotImplementedError


class MergeableStep(Step):
    """A step fitted from summaries of tiles, so that workers can share a large fit."""

    def partial(self, tile: Tile) -> Any:
        raise NotImplementedError

    def merge(self, earlier: Any, later: Any) -> Any:
        raise NotImplementedError

    def finish(self, summary: Any) -> Transform:
        raise NotImplementedError

    def fit(self, training: FitRows) -> Transform:
        return self.finish(reduce(self.merge, map(self.partial, training.tiles())))

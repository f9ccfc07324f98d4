"""A space: the fitted steps between raw features and a search."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from knnsweep.method.reading import RowNumbers, as_array, take
from knnsweep.method.splits import Split
from knnsweep.method.steps.step import FitRows, MergeableStep, Step, Tile, Transform
from knnsweep.method.training import Training

TILES_PER_SEGMENT = 32
FAN_IN = 8

Part = TypeVar("Part")


class Space(NamedTuple):
    """Searches share work exactly when they share a space."""

    steps: tuple[Step, ...] = ()
    widths: tuple[int, ...] = ()
    """The number of features going into each step. What comes out of the last is left open."""
    fitted_on: Split | None = None
    left_out: int | None = None
    """The one row that a leave-one-out fit does without."""

    @property
    def before(self) -> "Space":
        """The space that the last step is fitted in."""
        if len(self.steps) == 1:
            return Space()
        return self._replace(steps=self.steps[:-1], widths=self.widths[:-1])

    def stages(self) -> Iterator["Space"]:
        """This space and those before it that have a step: one for each fit."""
        if self.steps:
            yield self
            yield from self.before.stages()

    @property
    def is_per_query(self) -> bool:
        return self.fitted_on is not None and self.fitted_on.holdout.kind == "loo"


class Fitted(NamedTuple):
    transforms: tuple[Transform, ...] = ()
    widths: tuple[int, ...] = ()

    def apply(self, X: np.ndarray, width: int) -> np.ndarray:
        for transform, out in zip(self.transforms, (*self.widths[1:], width), strict=False):
            X = transform.apply(X, out)
        return X

    def then(self, transform: Transform, width_in: int) -> "Fitted":
        return Fitted((*self.transforms, transform), (*self.widths, width_in))


def tile_rows(n_features: int) -> int:
    """Fits read tiles of this many rows whatever the chunks, so their sums have one order."""
    return min(max(2**20 // n_features, 512), max(2**23 // n_features, 8), 65536)


def count_segments(space: Space, n_features: int) -> int:
    """Into how many tasks a mergeable fit of this space is cut."""
    size = space.fitted_on.size if space.fitted_on else 0
    return -(-size // (TILES_PER_SEGMENT * tile_rows(n_features)))


def merge_tree(parts: Sequence[Part], merge: Callable[[Sequence[Part]], Part]) -> Part:
    """Rounding depends on the order of merges, so one task and many both use this one."""
    while len(parts) > 1:
        parts = [merge(parts[first : first + FAN_IN]) for first in range(0, len(parts), FAN_IN)]
    return parts[0]


def fit_space(space: Space, training: Training) -> Fitted:
    """Fit every step here, or recall it."""
    if not space.steps:
        return Fitted()
    return training.fits.get(
        space, lambda: fit_last_step(space, training, fit_space(space.before, training))
    )


def fit_last_step(space: Space, training: Training, before: Fitted) -> Fitted:
    step = space.steps[-1]
    if isinstance(step, MergeableStep):
        segments = range(count_segments(space, training.reader.shape[1]))
        summaries = [summarise(space, training, before, segment) for segment in segments]
        return finish_fit(space, before, merge_tree(summaries, partial(merge_summaries, space)))
    rows = _fit_rows(space, training)
    fit_rows = FitRows(
        lambda: _tiles(space, training, before, rows),
        as_array(rows),
        _targets(training, as_array(rows)),
        training.n_classes,
    )
    return before.then(step.fit(fit_rows), space.widths[-1])


def summarise(space: Space, training: Training, before: Fitted, segment: int) -> Any:
    """The last step's summary of one segment of the rows, or None if that is empty."""
    step, length = _mergeable(space), TILES_PER_SEGMENT * tile_rows(training.reader.shape[1])
    rows = _fit_rows(space, training, slice(segment * length, (segment + 1) * length))
    return reduce(_merger(step), map(step.partial, _tiles(space, training, before, rows)), None)


def merge_summaries(space: Space, summaries: Sequence[Any]) -> Any:
    return reduce(_merger(_mergeable(space)), summaries)


def finish_fit(space: Space, before: Fitted, summary: Any) -> Fitted:
    return before.then(_mergeable(space).finish(summary), space.widths[-1])


def _mergeable(space: Space) -> MergeableStep:
    step = space.steps[-1]
    assert isinstance(step, MergeableStep)
    return step


def _merger(step: MergeableStep) -> Any:
    return lambda a, b: b if a is None else a if b is None else step.merge(a, b)


def _fit_rows(space: Space, training: Training, part: slice = slice(None)) -> RowNumbers:
    assert space.fitted_on is not None
    if space.left_out is None:
        return training.splits.rows(space.fitted_on, part)
    rows = as_array(training.splits.rows(space.fitted_on))
    return rows[rows != space.left_out][part]


def _targets(training: Training, rows: np.ndarray) -> np.ndarray:
    return training.targets[rows] if len(training.targets) else training.targets


def _tiles(space: Space, training: Training, before: Fitted, rows: RowNumbers) -> Iterator[Tile]:
    length = tile_rows(training.reader.shape[1])
    # Storage is read a whole block at a time, since a read decodes whole chunks.
    window = length * max(1, training.reader.block_rows // length)
    for start in range(0, len(rows), window):
        numbers = as_array(rows[start : start + window])
        raw = take(training.reader, numbers)
        for first in range(0, len(numbers), length):
            own = numbers[first : first + length]
            X = before.apply(raw[first : first + length], space.widths[-1])
            yield Tile(own, X.astype(np.float64, copy=False), _targets(training, own))

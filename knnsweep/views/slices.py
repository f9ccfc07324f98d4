"""The scores that one figure holds: a slice for each position of its selectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnsweep.drawing.scales import thinned
from knnsweep.results.standings import Standings
from knnsweep.results.wording import spell, word

MOST_SCORES = 250_000
"""With their errors, at most 2.7 MB of a page."""
_MOST_OPTIONS, _MOST_POINTS = 300, 2000


@dataclass(frozen=True)
class Slices:
    """``mean`` and ``error`` run over the selectors' axes and then the drawn ones."""

    label: str
    sign: int
    values: dict[str, np.ndarray]
    """The coordinates of every dimension, in order."""
    selectors: tuple[str, ...]
    mean: np.ndarray
    error: np.ndarray
    winner: tuple[int, ...]
    left_out: str
    """Names the axes that are pinned or thinned."""

    @property
    def opening(self) -> tuple[int, ...]:
        """The slice that holds the best cell."""
        return self.winner[: len(self.selectors)]

    @property
    def has_errors(self) -> bool:
        return not np.isnan(self.error).all()

    @property
    def tooltip(self) -> tuple[str, str]:
        """For a source with the columns "mean" and "error", under bokeh's printf formatter."""
        return self.label, "@mean{%.4g} ± @error{%.2g}" if self.has_errors else "@mean{%.4g}"

    def words(self, axis: str) -> list[str]:
        return [word(axis, value) for value in self.values[axis]]

    def subtitle(self, *remarks: str) -> str:
        return "; ".join(filter(None, [self.left_out, *remarks]))


def slices_of(
    standings: Standings, drawn_axes: Sequence[str], pin: bool = False, most: int = MOST_SCORES
) -> Slices:
    """The other axes get selectors, or with ``pin`` are held at the best cell."""
    sizes = dict(zip(standings.axes, standings.mean.shape, strict=True))
    winner = dict(zip(standings.axes, standings.winner, strict=True))
    counts = _counts(sizes, drawn_axes, pin, most)
    kept = {
        axis: thinned(standings.coordinate(axis), count, keep=winner[axis])
        for axis, count in counts.items()
    }
    shown = [axis for axis in counts if axis in drawn_axes or counts[axis] > 1]

    def arranged(scores: np.ndarray) -> np.ndarray:
        scores = np.transpose(scores, [standings.axes.index(axis) for axis in counts])
        scores = scores[np.ix_(*kept.values())]
        return scores.reshape([counts[axis] for axis in shown]).astype(np.float32)

    best = standings.cell(standings.winner)
    left_out = [spell({axis: best[axis]}) for axis in counts if axis not in shown]
    left_out += [
        f"{counts[axis]} of {sizes[axis]:,} values of {axis}"
        for axis in shown
        if counts[axis] < sizes[axis]
    ]
    return Slices(
        label=standings.label,
        sign=standings.sign,
        values={axis: standings.coordinate(axis)[kept[axis]] for axis in shown},
        selectors=tuple(axis for axis in shown if axis not in drawn_axes),
        mean=arranged(standings.mean),
        error=arranged(standings.error),
        winner=tuple(int(np.argmax(kept[axis] == winner[axis])) for axis in shown),
        left_out=", ".join(left_out),
    )


def _counts(
    sizes: dict[str, int], drawn_axes: Sequence[str], pin: bool, most: int
) -> dict[str, int]:
    """How many values of each axis fit, the drawn axes last."""
    most_options = 1 if pin else _MOST_OPTIONS
    counts = {axis: min(sizes[axis], most_options) for axis in sizes if axis not in drawn_axes}
    counts |= {axis: min(sizes[axis], _MOST_POINTS) for axis in drawn_axes}
    while math.prod(counts.values()) > most:
        longest = max(counts, key=counts.__getitem__)
        counts[longest] = (counts[longest] + 1) // 2
    return counts

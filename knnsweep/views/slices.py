"""The scores that one picture holds, and selectors that switch between its slices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, CustomJS, LayoutDOM, Row, Select

from knnsweep.drawing.scales import is_numeric, spread
from knnsweep.results.standings import Standings, word

MOST_SCORES = 250_000
"""With their errors, at most 2.7 MB of a page."""
_MOST_OPTIONS, _MOST_POINTS = 300, 2000

# Each source shows the next run of the chosen slice. Arrays are refilled in place.
_SWITCH = """
const slice = selects.reduce((n, select) => n * select.options.length + Number(select.value), 0)
let next = slice * size
for (const source of sources) {
  const part = (name) => (is_image ? source.data[name][0] : source.data[name])
  const [mean, error] = [part("mean"), part("error")]
  for (let i = 0; i < mean.length; i++, next++) {
    mean[i] = everything.data.mean[next]
    error[i] = everything.data.error[next]
    if (!is_image) {
      source.data.lower[i] = mean[i] - (error[i] || 0)
      source.data.upper[i] = mean[i] + (error[i] || 0)
    }
  }
  source.change.emit()
}
marker.visible = slice == best
"""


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
    caption: str

    @property
    def opening(self) -> tuple[int, ...]:
        """The slice that holds the best cell."""
        return self.winner[: len(self.selectors)]

    def words(self, axis: str) -> list[str]:
        return [word(axis, value) for value in self.values[axis]]


def cut(
    standings: Standings, drawn: Sequence[str], pin: bool = False, most: int = MOST_SCORES
) -> Slices:
    """The scores over ``drawn``. The other axes get selectors, or with ``pin`` their best value."""
    sizes = dict(zip(standings.axes, standings.mean.shape, strict=True))
    others = [axis for axis in sizes if axis not in drawn]
    counts = {axis: 1 if pin else min(sizes[axis], _MOST_OPTIONS) for axis in others}
    counts |= {axis: min(sizes[axis], _MOST_POINTS) for axis in drawn}
    while math.prod(counts.values()) > most:
        longest = max(counts, key=counts.__getitem__)
        counts[longest] = (counts[longest] + 1) // 2

    best = dict(zip(standings.axes, standings.winner, strict=True))
    kept = {axis: _kept(standings.coordinate(axis), n, best[axis]) for axis, n in counts.items()}
    pinned = [axis for axis in others if counts[axis] == 1]
    shown = [axis for axis in counts if axis not in pinned]

    def arrange(scores: np.ndarray) -> np.ndarray:
        scores = np.transpose(scores, [standings.axes.index(axis) for axis in counts])
        return scores[np.ix_(*kept.values())].reshape([counts[axis] for axis in shown])

    caption = [f"{axis}={word(axis, standings.coordinate(axis)[best[axis]])}" for axis in pinned]
    caption += [f"{counts[a]} of {sizes[a]:,} values of {a}" for a in shown if counts[a] < sizes[a]]
    return Slices(
        standings.label,
        standings.sign,
        {axis: standings.coordinate(axis)[kept[axis]] for axis in shown},
        tuple(axis for axis in others if axis not in pinned),
        arrange(standings.mean).astype(np.float32),
        arrange(standings.error).astype(np.float32),
        tuple(int(np.argmax(kept[axis] == best[axis])) for axis in shown),
        ", ".join(caption),
    )


def _kept(values: np.ndarray, count: int, best: int) -> np.ndarray:
    order = np.argsort(values, kind="stable") if is_numeric(values) else np.arange(len(values))
    return order[spread(len(values), count, keep=int(np.argmax(order == best)))]


def with_selectors(
    drawn: LayoutDOM, slices: Slices, sources: list[ColumnDataSource], marker: Any, is_image: bool
) -> LayoutDOM:
    """``drawn`` under a selector for each further axis. ``marker`` shows on the best slice only."""
    if not slices.selectors:
        return drawn
    selects = [
        Select(
            title=axis,
            value=str(index),
            options=[(str(i), text) for i, text in enumerate(slices.words(axis))],
            min_width=110,
        )
        for axis, index in zip(slices.selectors, slices.opening, strict=True)
    ]
    everything = ColumnDataSource({"mean": slices.mean.ravel(), "error": slices.error.ravel()})
    arguments = {
        "selects": selects,
        "sources": sources,
        "everything": everything,
        "marker": marker,
        "is_image": is_image,
        "size": slices.mean[slices.opening].size,
        "best": int(np.ravel_multi_index(slices.opening, slices.mean.shape[: len(selects)])),
    }
    switch = CustomJS(args=arguments, code=_SWITCH)
    for select in selects:
        select.js_on_change("value", switch)
    return column(
        Row(children=list(selects), styles={"flex-wrap": "wrap"}, width=drawn.width), drawn
    )

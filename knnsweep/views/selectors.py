"""Selectors that switch a figure between its slices, in the browser."""

from typing import Any

import numpy as np
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, CustomJS, LayoutDOM, Row, Select

from knnsweep.views.slices import Slices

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
ring.visible = slice == best
"""


def with_selectors(
    drawn: LayoutDOM, slices: Slices, sources: list[ColumnDataSource], ring: Any, is_image: bool
) -> LayoutDOM:
    """``drawn`` under a selector for each further axis. ``ring`` shows on the best slice only."""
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
        "ring": ring,
        "is_image": is_image,
        "size": slices.mean[slices.opening].size,
        "best": int(np.ravel_multi_index(slices.opening, slices.mean.shape[: len(selects)])),
    }
    switch = CustomJS(args=arguments, code=_SWITCH)
    for select in selects:
        select.js_on_change("value", switch)
    bar = Row(children=selects, styles={"flex-wrap": "wrap"}, width=drawn.width)
    return column(bar, drawn)

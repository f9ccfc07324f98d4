"""A score over two axes, as colour."""

from typing import Any

import numpy as np
from bokeh.models import ColorBar, LayoutDOM, LinearColorMapper
from bokeh.palettes import Viridis256

from knnsweep.drawing.scales import steps
from knnsweep.views.colour_grid import colour_grid
from knnsweep.views.selectors import with_selectors
from knnsweep.views.slices import Slices

_MOST_TICKS = 14
_MOST_UNCLIPPED = 100
_CLIPPED_SHARE = 0.1


def heat_map(slices: Slices, x: str, y: str, title: str, **size: Any) -> LayoutDOM:
    """The score over ``x`` and ``y``. Bright is good, whichever way the score runs."""
    merits = slices.sign * slices.mean[np.isfinite(slices.mean)]
    # A few hopeless cells would otherwise leave one colour for all the good ones.
    clipped = _CLIPPED_SHARE if merits.size > _MOST_UNCLIPPED else 0.0
    low, high = np.sort(slices.sign * np.quantile(merits, [clipped, 1.0])).tolist()
    palette = Viridis256 if slices.sign > 0 else Viridis256[::-1]
    mapper = LinearColorMapper(palette=palette, low=low, high=high, nan_color="#f0f0f0")
    drawn, source = colour_grid(
        title,
        slices.subtitle("ring: the best cell", "the worst tenth share a colour" if clipped else ""),
        steps(x, slices.values[x], _MOST_TICKS),
        steps(y, slices.values[y], _MOST_TICKS),
        {"mean": slices.mean[slices.opening], "error": slices.error[slices.opening]},
        mapper,
        [slices.tooltip],
        **size,
    )
    bar = ColorBar(
        color_mapper=mapper, title=slices.label, title_text_font_style="normal", width=14
    )
    drawn.add_layout(bar, "right")
    at_y, at_x = slices.winner[-2:]
    ring = drawn.scatter([at_x], [at_y], size=14, fill_color=None, line_color="black", line_width=2)
    return with_selectors(drawn, slices, [source], ring, is_image=True)

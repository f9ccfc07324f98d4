"""A quantity over two axes, as colour."""

from typing import Any

import numpy as np
from bokeh.models import (
    ColorBar,
    ColumnDataSource,
    CustomJSHover,
    HoverTool,
    LayoutDOM,
    LinearColorMapper,
)
from bokeh.palettes import Viridis256

from knnsweep.drawing.canvas import canvas
from knnsweep.drawing.scales import Scale, steps
from knnsweep.views.slices import Slices, with_selectors

_MOST_UNCLIPPED = 100
_CLIPPED_SHARE = 0.1


def grid_of(
    title: str,
    subtitle: str,
    x: Scale,
    y: Scale,
    layers: dict[str, np.ndarray],
    mapper: Any,
    tooltips: list[tuple[str, str]],
    **options: Any,
) -> tuple[Any, ColumnDataSource]:
    """A figure coloured by the first of ``layers``, each (y, x). Tooltips may name any of them."""
    drawn = canvas(title, x, y, subtitle, **options)
    drawn.grid.visible = False
    source = ColumnDataSource({name: [values] for name, values in layers.items()})
    size = {"x": -0.5, "y": -0.5, "dw": len(x.words), "dh": len(y.words)}
    image = drawn.image(next(iter(layers)), source=source, color_mapper=mapper, **size)
    formatters: Any = {f"@{name}": "printf" for name in layers}
    for place, scale in (("$x", x), ("$y", y)):
        code = "return words[Math.round(value)] ?? ''"
        formatters[place] = CustomJSHover(args={"words": scale.words}, code=code)
    tooltips = [(x.name, "$x{word}"), (y.name, "$y{word}"), *tooltips]
    drawn.add_tools(HoverTool(renderers=[image], tooltips=tooltips, formatters=formatters))
    return drawn, source


def heat_map(slices: Slices, x: str, y: str, title: str, **size: Any) -> LayoutDOM:
    """The score over ``x`` and ``y``. Bright is good, whichever way the score runs."""
    merits = slices.sign * slices.mean[np.isfinite(slices.mean)]
    # A few hopeless cells would otherwise leave one colour for all the good ones.
    clipped = _CLIPPED_SHARE if merits.size > _MOST_UNCLIPPED else 0.0
    low, high = np.sort(slices.sign * np.quantile(merits, [clipped, 1.0])).tolist()
    mapper = LinearColorMapper(
        palette=Viridis256[:: slices.sign], low=low, high=high, nan_color="#f0f0f0"
    )
    caption = [
        slices.caption,
        "ring: the best cell",
        "the worst tenth share a colour" * bool(clipped),
    ]
    error = "" if np.isnan(slices.error).all() else " ± @error{%.2g}"
    drawn, source = grid_of(
        title,
        "; ".join(filter(None, caption)),
        steps(x, slices.values[x], most_ticks=14),
        steps(y, slices.values[y], most_ticks=14),
        {"mean": slices.mean[slices.opening], "error": slices.error[slices.opening]},
        mapper,
        [(slices.label, "@mean{%.4g}" + error)],
        **size,
    )
    bar = ColorBar(
        color_mapper=mapper, title=slices.label, title_text_font_style="normal", width=14
    )
    drawn.add_layout(bar, "right")
    row, place = slices.winner[-2:]
    marker = drawn.scatter(
        [place], [row], size=14, fill_color=None, line_color="black", line_width=2
    )
    return with_selectors(drawn, slices, [source], marker, is_image=True)

"""Values over two scales as colours, which heat maps and confusion matrices both are."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, CustomJSHover, HoverTool, LinearColorMapper

from knnsweep.drawing.canvas import canvas
from knnsweep.drawing.scales import Scale


def colour_grid(
    title: str,
    subtitle: str,
    x: Scale,
    y: Scale,
    layers: dict[str, np.ndarray],
    mapper: LinearColorMapper,
    tooltips: list[tuple[str, str]],
    **options: Any,
) -> tuple[Any, ColumnDataSource]:
    """A figure coloured by the first of ``layers``, each (y, x). Tooltips may name any of them."""
    drawn = canvas(title, x, y, subtitle, **options)
    drawn.grid.visible = False
    source = ColumnDataSource({name: [values] for name, values in layers.items()})
    size = {"x": -0.5, "y": -0.5, "dw": len(x.words), "dh": len(y.words)}
    image = drawn.image(next(iter(layers)), source=source, color_mapper=mapper, **size)
    formatters: dict[str, Any] = {f"@{name}": "printf" for name in layers}
    for place, scale in (("$x", x), ("$y", y)):
        code = "return words[Math.round(value)] ?? ''"
        formatters[place] = CustomJSHover(args={"words": scale.words}, code=code)
    tooltips = [(x.name, "$x{word}"), (y.name, "$y{word}"), *tooltips]
    drawn.add_tools(HoverTool(renderers=[image], tooltips=tooltips, formatters=formatters))
    return drawn, source

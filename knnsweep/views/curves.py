"""A score along one axis, with its standard error."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool, LayoutDOM, Legend, LegendItem

from knnsweep.drawing.canvas import canvas, colours, shortened
from knnsweep.drawing.scales import scale_of, steps
from knnsweep.views.slices import Slices, with_selectors

_MOST_DOTS = 40
_MARKERS = ("circle", "square", "triangle", "diamond")


def curves(slices: Slices, x: str | None, hue: str | None, title: str, **size: Any) -> LayoutDOM:
    """A line over ``x`` for each value of ``hue``, or points where ``x`` holds words."""
    scale = scale_of(x, slices.values[x]) if x else steps("", np.array([""]))
    names = slices.words(hue) if hue else [""]
    shape = len(names), len(scale.words)
    means, errors = (a[slices.opening].reshape(shape) for a in (slices.mean, slices.error))
    has_errors = not np.isnan(slices.error).all()
    caption = [slices.caption, "± 1 standard error" if has_errors else "", "ring: the best cell"]
    drawn = canvas(title, scale, slices.label, "; ".join(filter(None, caption)), **size)
    drawn.y_range.only_visible = True

    sources, items, dots = [], [], []
    for index, (name, colour) in enumerate(zip(names, colours(len(names)), strict=True)):
        # Points that share a word stand side by side.
        shift = 0.5 * ((index + 0.5) / len(names) - 0.5) if scale.kind == "words" else 0.0
        source = _source(np.add(scale.positions, shift), scale.words, means[index], errors[index])
        glyphs = _draw(drawn, source, colour, _MARKERS[index % len(_MARKERS)], scale.kind)
        glyphs[-1].name = name
        sources.append(source)
        items.append(LegendItem(label={"value": shortened(name)}, renderers=glyphs))
        dots.append(glyphs[-1])

    tooltips = [(axis, field) for axis, field in ((x, "@word"), (hue, "$name")) if axis]
    tooltips.append((slices.label, "@mean{%.4g}" + (" ± @error{%.2g}" if has_errors else "")))
    formatters: Any = {"@mean": "printf", "@error": "printf"}
    drawn.add_tools(HoverTool(renderers=dots, tooltips=tooltips, formatters=formatters))
    if hue:
        legend = Legend(items=items, title=hue, click_policy="hide", border_line_color=None)
        legend.update(location="top", title_text_font_style="normal", ncols=1 + (len(items) > 12))
        drawn.add_layout(legend, "right")

    line, point = slices.winner[-2] if hue else 0, slices.winner[-1] if x else 0
    best = sources[line].data["x"][point], float(means[line, point])
    marker = drawn.scatter([best[0]], [best[1]], size=15, fill_color=None, line_color="black")
    return with_selectors(drawn, slices, sources, marker, is_image=False)


def _source(
    x: np.ndarray, words: list[str], mean: np.ndarray, error: np.ndarray
) -> ColumnDataSource:
    margin = np.nan_to_num(error)
    bounds = {"lower": mean - margin, "upper": mean + margin}
    return ColumnDataSource({"x": x, "word": words, "mean": mean, "error": error, **bounds})


def _draw(drawn: Any, source: ColumnDataSource, colour: str, marker: str, kind: str) -> list[Any]:
    """The glyphs of one series, its dots last."""
    look = {"source": source, "color": colour}
    if kind == "words":
        return [
            drawn.segment("x", "lower", "x", "upper", line_width=2, **look),
            drawn.scatter("x", "mean", size=9, marker=marker, **look),
        ]
    # Dense dots are there only to be hovered over.
    dots = {"size": 6} if len(source.data["x"]) <= _MOST_DOTS else {"size": 8, "alpha": 0}
    return [
        drawn.varea("x", "lower", "upper", alpha=0.15, **look),
        drawn.line("x", "mean", line_width=2, **look),
        drawn.scatter("x", "mean", marker=marker, **dots, **look),
    ]

"""A score along one axis, with its standard error."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool, LayoutDOM, Legend, LegendItem

from knnsweep.drawing.canvas import canvas, colours, shortened
from knnsweep.drawing.scales import Scale, scale_of, steps
from knnsweep.views.selectors import with_selectors
from knnsweep.views.slices import Slices

_MOST_DOTS, _LEGEND_ROWS = 40, 12
_MARKERS = ("circle", "square", "triangle", "diamond")


def curves(slices: Slices, x: str | None, hue: str | None, title: str, **size: Any) -> LayoutDOM:
    """A line over ``x`` for each value of ``hue``, or points where ``x`` holds words."""
    scale = scale_of(x, slices.values[x]) if x else steps("", np.array([""]))
    names = slices.words(hue) if hue else [""]
    means = slices.mean[slices.opening].reshape(len(names), -1)
    errors = slices.error[slices.opening].reshape(len(names), -1)
    band = "± 1 standard error" if slices.has_errors else ""
    drawn = canvas(title, scale, slices.label, slices.subtitle(band, "ring: the best cell"), **size)
    drawn.y_range.only_visible = True

    sources, items, dots = [], [], []
    for index, (name, colour) in enumerate(zip(names, colours(len(names)), strict=True)):
        positions = _positions(scale, index, len(names))
        source = _source(positions, scale.words, means[index], errors[index])
        glyphs = _draw(drawn, source, colour, _MARKERS[index % len(_MARKERS)], scale.kind)
        glyphs[-1].name = name
        sources.append(source)
        items.append(LegendItem(label={"value": shortened(name)}, renderers=glyphs))
        dots.append(glyphs[-1])

    tooltips = [(axis, field) for axis, field in ((x, "@word"), (hue, "$name")) if axis]
    tooltips.append(slices.tooltip)
    formatters = {"@mean": "printf", "@error": "printf"}
    drawn.add_tools(HoverTool(renderers=dots, tooltips=tooltips, formatters=formatters))
    if hue:
        drawn.add_layout(_legend(hue, items), "right")

    line = slices.winner[-2] if hue else 0
    point = slices.winner[-1] if x else 0
    at_x, at_y = sources[line].data["x"][point], float(means[line, point])
    ring = drawn.scatter([at_x], [at_y], size=15, fill_color=None, line_color="black")
    return with_selectors(drawn, slices, sources, ring, is_image=False)


def _positions(scale: Scale, series: int, n_series: int) -> np.ndarray:
    """Points that share a word stand side by side."""
    shift = 0.5 * ((series + 0.5) / n_series - 0.5) if scale.kind == "words" else 0.0
    return np.add(scale.positions, shift)


def _legend(title: str, items: list[LegendItem]) -> Legend:
    return Legend(
        items=items,
        title=title,
        ncols=1 if len(items) <= _LEGEND_ROWS else 2,
        location="top",
        click_policy="hide",
        border_line_color=None,
        title_text_font_style="normal",
    )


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

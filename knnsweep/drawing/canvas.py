"""The look that every figure shares."""

from collections.abc import Sequence
from typing import Any

from bokeh.models import FixedTicker, PlainText, Title
from bokeh.palettes import viridis
from bokeh.plotting import figure

from knnsweep.drawing.scales import Scale

WIDTH, HEIGHT = 720, 400
# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_CHARACTERS_ACROSS = 60


def colours(count: int) -> Sequence[str]:
    # The last of viridis is too pale for a line.
    return COLOURS[:count] if count <= len(COLOURS) else viridis(count + 2)[:count]


def canvas(
    title: str, x: Scale | str, y: Scale | str, subtitle: str = "", **options: Any
) -> figure:
    """An empty figure. Each of ``x`` and ``y`` is a scale, or just the label of a plain axis."""
    for side, scale in (("x", x), ("y", y)):
        if isinstance(scale, Scale) and scale.kind == "log":
            options[f"{side}_axis_type"] = "log"
        if isinstance(scale, Scale) and scale.kind == "words":
            options.setdefault(f"{side}_range", (-0.5, len(scale.words) - 0.5))
    options = {"width": WIDTH, "height": HEIGHT, **options}
    drawn = figure(tools="pan,box_zoom,reset,save", title=None, **options)
    drawn.toolbar.logo, drawn.toolbar.autohide = None, True
    drawn.grid.grid_line_color, drawn.outline_line_color = "#ececec", None
    # PlainText, or bokeh would typeset a user's "$$" as TeX.
    if subtitle:
        small = {"text_font_size": "11px", "text_font_style": "normal", "text_color": "#666666"}
        drawn.add_layout(Title(text=PlainText(subtitle), **small), "above")
    drawn.add_layout(Title(text=PlainText(title), text_font_size="14px"), "above")
    _mark(drawn.xaxis[0], x)
    _mark(drawn.yaxis[0], y)
    if isinstance(x, Scale) and sum(len(text) + 1 for _, text in x.ticks) > _CHARACTERS_ACROSS:
        drawn.xaxis.major_label_orientation = 0.6 if len(x.ticks[0][1]) > 3 else "horizontal"
    return drawn


def _mark(axis: Any, scale: Scale | str) -> None:
    axis.axis_label = PlainText(scale if isinstance(scale, str) else scale.label)
    axis.axis_label_text_font_style, axis.minor_tick_line_color = "normal", None
    axis.axis_line_color = axis.major_tick_line_color = "#999999"
    if isinstance(scale, Scale) and scale.ticks:
        axis.ticker = FixedTicker(ticks=[position for position, _ in scale.ticks])
        axis.major_label_overrides = {position: PlainText(text) for position, text in scale.ticks}

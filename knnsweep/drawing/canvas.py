"""The look that every figure shares."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from bokeh.models import FixedTicker, PlainText, Title
from bokeh.palettes import viridis
from bokeh.plotting import figure

from knnsweep.drawing.scales import Scale

WIDTH, HEIGHT = 720, 400
# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_LONGEST_LABEL = 32


def colours(count: int) -> Sequence[str]:
    # The last of viridis is too pale for a line.
    return COLOURS[:count] if count <= len(COLOURS) else viridis(count + 2)[:count]


def shortened(text: str) -> str:
    """A label that cannot crowd out its figure. Hovering shows the whole of it."""
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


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
        lines = fill(subtitle, options["width"] // 8, max_lines=4)
        drawn.add_layout(Title(text=PlainText(lines), **small), "above")
    drawn.add_layout(Title(text=PlainText(title), text_font_size="14px"), "above")
    _label(drawn.xaxis[0], x)
    _label(drawn.yaxis[0], y)
    if isinstance(x, Scale) and _ticks_collide(x, options["width"]):
        drawn.xaxis.major_label_orientation = 0.6
    return drawn


def _ticks_collide(scale: Scale, width: int) -> bool:
    longest = max((len(shortened(text)) for _, text in scale.ticks), default=0)
    return longest > 4 and longest * len(scale.ticks) > width // 9


def _label(axis: Any, scale: Scale | str) -> None:
    axis.axis_label = PlainText(scale if isinstance(scale, str) else scale.label)
    axis.axis_label_text_font_style, axis.minor_tick_line_color = "normal", None
    axis.axis_line_color = axis.major_tick_line_color = "#999999"
    if isinstance(scale, Scale) and scale.ticks:
        axis.ticker = FixedTicker(ticks=[position for position, _ in scale.ticks])
        axis.major_label_overrides = {at: PlainText(shortened(text)) for at, text in scale.ticks}

"""Figures of one cell: its residuals, and the spectrum that PCA found."""

import xarray as xr
from bokeh.models import ColumnDataSource, HoverTool, Span
from bokeh.plotting import figure

from knnsweep.analysis.predictions import scored_rows
from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.drawing.scales import spread

_MOST_POINTS = 5000


def residual_plot(predictions: xr.DataArray, truth: xr.DataArray) -> figure:
    rows, predicted, true = scored_rows(predictions, truth)
    shown = spread(len(rows), _MOST_POINTS)
    subtitle = f"{len(shown):,} of {len(rows):,} predictions" if len(shown) < len(rows) else ""
    columns = {"row": rows, "predicted": predicted, "true": true, "residual": true - predicted}
    source = ColumnDataSource({name: values[shown] for name, values in columns.items()})
    drawn = canvas("Residuals", "predicted", "true - predicted", subtitle)
    drawn.add_layout(Span(location=0, dimension="width", line_color="#999999"))
    dots = drawn.scatter(
        "predicted", "residual", source=source, color=COLOURS[0], alpha=0.4, size=5
    )
    tooltips = [(name, f"@{name}") for name in ("row", "true", "predicted")]
    drawn.add_tools(HoverTool(renderers=[dots], tooltips=tooltips))
    return drawn


def spectrum_plot(singular_values: xr.DataArray) -> figure:
    """Values over ``component``, averaged over any other dimension."""
    mean = singular_values.mean([dim for dim in singular_values.dims if dim != "component"])
    drawn = canvas("Singular values", "component", "singular value")
    line = drawn.line(mean["component"].values, mean.values, color=COLOURS[0], line_width=2)
    tooltips = [("component", "@x"), ("singular value", "@y")]
    drawn.add_tools(HoverTool(renderers=[line], tooltips=tooltips, mode="vline"))
    drawn.y_range.start = 0
    return drawn

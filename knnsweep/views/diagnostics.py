"""Pictures of one cell: what it confuses, what it misses by, and the spectrum that PCA found."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import ColumnDataSource, HoverTool, LinearColorMapper, Span
from bokeh.palettes import Blues256
from scipy.sparse import csr_array

from knnsweep.analysis.predictions import was_scored
from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.drawing.scales import spread, steps
from knnsweep.views.heatmaps import grid_of

_MOST_CLASSES, _MOST_NUMBERED, _MOST_POINTS = 200, 30, 5000


def confusion_plot(confusion: xr.DataArray, title: str = "Confusion matrix") -> Any:
    """Counts over ``true`` and ``predicted``, summed over any other dimension."""
    others = [dim for dim in confusion.dims if dim not in ("true", "predicted")]
    counts = confusion.sum(others).transpose("true", "predicted").values
    return _confusion_grid(csr_array(counts), confusion["true"].values, title)


def mistakes_plot(predictions: xr.DataArray, truth: xr.DataArray, title: str) -> Any:
    """The confusion matrix of kept predictions."""
    _, predicted, true = scored_rows(predictions, truth)
    labels, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    counts = csr_array((np.ones(len(true)), codes.reshape(2, -1)), shape=(len(labels),) * 2)
    return _confusion_grid(counts, labels, title)


def _confusion_grid(every: csr_array, labels: np.ndarray, title: str) -> Any:
    """Sparse, since only the classes with the most mistakes are drawn."""
    mistakes = every.sum(0) + every.sum(1) - 2 * every.diagonal()
    caption = f"{mistakes.sum() / 2:,.0f} wrong of {every.sum():,.0f}; colour shows the mistakes"
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
    if len(kept) < len(labels):
        caption += f"; the {len(kept)} most confused of {len(labels):,} classes"
    counts = every[kept][:, kept].toarray().astype(float)
    errors = counts - np.diag(np.diag(counts))
    labels, darkest = labels[kept].astype(str), max(1.0, errors.max())
    np.fill_diagonal(errors, np.nan)
    drawn, _ = grid_of(
        title,
        caption,
        steps("predicted", labels),
        steps("true", labels),
        {"errors": errors.astype(np.float32), "count": counts},
        LinearColorMapper(palette=Blues256[::-1], low=0, high=darkest, nan_color="#e3e3e3"),
        [("rows", "@count{%.10g}")],
        y_range=(len(kept) - 0.5, -0.5),
        height=620,
    )
    if len(kept) <= _MOST_NUMBERED:
        true, predicted = np.nonzero(counts)
        drawn.text(
            predicted,
            true,
            text=[f"{count:.0f}" for count in counts[true, predicted]],
            text_color=np.where(errors[true, predicted] > darkest / 2, "white", "black").tolist(),
            anchor="center",
            text_font_size="12px" if len(kept) <= 15 else "9px",
        )
    return drawn


def scored_rows(predictions: xr.DataArray, truth: xr.DataArray) -> list[np.ndarray]:
    """The row number, prediction and truth of everything that was scored, flattened."""
    arrays = xr.broadcast(predictions["row"], predictions, truth)
    scored = was_scored(arrays[1]).values
    return [array.values[scored] for array in arrays]


def residual_plot(predictions: xr.DataArray, truth: xr.DataArray, title: str = "Residuals") -> Any:
    rows, predicted, true = scored_rows(predictions, truth)
    shown = spread(len(rows), _MOST_POINTS)
    caption = f"{len(shown):,} of {len(rows):,} predictions" if len(shown) < len(rows) else ""
    columns = {"row": rows, "predicted": predicted, "true": true, "residual": true - predicted}
    source = ColumnDataSource({name: values[shown] for name, values in columns.items()})
    drawn = canvas(title, "predicted", "true - predicted", caption)
    drawn.add_layout(Span(location=0, dimension="width", line_color="#999999"))
    dots = drawn.scatter(
        "predicted", "residual", source=source, color=COLOURS[0], alpha=0.4, size=5
    )
    tooltips = [(name, f"@{name}") for name in ("row", "true", "predicted")]
    drawn.add_tools(HoverTool(renderers=[dots], tooltips=tooltips))
    return drawn


def spectrum_plot(singular_values: xr.DataArray, title: str = "Singular values") -> Any:
    """Values over ``component``, averaged over any other dimension."""
    mean = singular_values.mean([dim for dim in singular_values.dims if dim != "component"])
    drawn = canvas(title, "component", "singular value")
    line = drawn.line(mean["component"].values, mean.values, color=COLOURS[0], line_width=2)
    tooltips = [("component", "@x"), ("singular value", "@y")]
    drawn.add_tools(HoverTool(renderers=[line], tooltips=tooltips, mode="vline"))
    drawn.y_range.start = 0
    return drawn

"""Confusion matrices."""

import numpy as np
import xarray as xr
from bokeh.models import LinearColorMapper
from bokeh.palettes import Blues256
from bokeh.plotting import figure
from scipy.sparse import csr_array

from knnsweep.analysis.predictions import scored_rows
from knnsweep.drawing.scales import steps
from knnsweep.views.colour_grid import colour_grid

_MOST_CLASSES, _MOST_NUMBERED = 200, 30


def confusion_of_counts(confusion: xr.DataArray, title: str) -> figure:
    """Counts over ``true`` and ``predicted``, summed over any other dimension."""
    others = [dim for dim in confusion.dims if dim not in ("true", "predicted")]
    counts = confusion.sum(others).transpose("true", "predicted").values
    return _matrix(csr_array(counts), confusion["true"].values, title)


def confusion_of_predictions(predictions: xr.DataArray, truth: xr.DataArray, title: str) -> figure:
    _, predicted, true = scored_rows(predictions, truth)
    labels, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    shape = len(labels), len(labels)
    return _matrix(csr_array((np.ones(len(true)), codes.reshape(2, -1)), shape), labels, title)


def _matrix(all_counts: csr_array, labels: np.ndarray, title: str) -> figure:
    """Sparse, since only the classes with the most mistakes are drawn."""
    # A mistake counts against both of its classes.
    involved = all_counts.sum(0) + all_counts.sum(1) - 2 * all_counts.diagonal()
    n_wrong, n_rows = involved.sum() / 2, all_counts.sum()
    subtitle = f"{n_wrong:,.0f} wrong of {n_rows:,.0f}; colour shows the mistakes"
    kept = np.sort(np.argsort(-involved, kind="stable")[:_MOST_CLASSES])
    if len(kept) < len(labels):
        subtitle += f"; the {len(kept)} most confused of {len(labels):,} classes"

    counts = all_counts[kept][:, kept].toarray().astype(float)
    mistakes = np.where(np.eye(len(kept), dtype=bool), np.nan, counts)
    darkest = np.nanmax(mistakes, initial=1.0)
    names = labels[kept].astype(str)
    drawn, _ = colour_grid(
        title,
        subtitle,
        steps("predicted", names),
        steps("true", names),
        {"mistakes": mistakes.astype(np.float32), "count": counts},
        LinearColorMapper(palette=Blues256[::-1], low=0, high=darkest, nan_color="#e3e3e3"),
        [("rows", "@count{%.10g}")],
        y_range=(len(kept) - 0.5, -0.5),
        height=620,
    )
    if len(kept) <= _MOST_NUMBERED:
        _write_counts(drawn, counts, is_dark=mistakes > darkest / 2)
    return drawn


def _write_counts(drawn: figure, counts: np.ndarray, is_dark: np.ndarray) -> None:
    true, predicted = np.nonzero(counts)
    drawn.text(
        predicted,
        true,
        text=[f"{count:.0f}" for count in counts[true, predicted]],
        text_color=np.where(is_dark[true, predicted], "white", "black").tolist(),
        anchor="center",
        text_font_size="12px" if len(counts) <= 15 else "9px",
    )

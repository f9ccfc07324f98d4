"""A cell's predictions: reading those that were kept, and running it again for the others."""

from typing import Any

import numpy as np
import xarray as xr

from knnsweep.analysis.settings import applying_axes, recorded_options, recorded_source
from knnsweep.errors import InputError

_OR_KEEP = "Or sweep with keep='predictions'."


def was_scored(predictions: xr.DataArray) -> xr.DataArray:
    """Where there is a prediction. A gap is NaN among numbers and "" among text."""
    is_text = predictions.dtype.kind in "OUT"
    return predictions.notnull() & (predictions != "") if is_text else predictions.notnull()


def scored_rows(predictions: xr.DataArray, truth: xr.DataArray) -> list[np.ndarray]:
    """The row number, prediction and truth of everything that was scored, flattened."""
    rows = predictions["test_row" if "test_row" in predictions.dims else "row"]
    rows, predictions, truth = xr.broadcast(rows, predictions, truth)
    scored = was_scored(predictions).values
    return [array.values[scored] for array in (rows, predictions, truth)]


def with_predictions(
    cell: xr.Dataset, score: str, data: Any = None, most_seconds: float | None = None, **arrays: Any
) -> xr.Dataset:
    """``cell`` run again on ``data``, or else on the data that the result names."""
    from knnsweep.api.sweeping import plan, sweep

    options = recorded_options(cell)
    if options.get("cv") == "custom":
        raise InputError(
            "A result does not hold its splitter, so its cells cannot be run again. "
            "Sweep with keep='predictions'."
        )
    if data is None:
        data = _swept_data(cell)
    options |= {"keep": "predictions", "inner_cv": None}
    arguments = options | arrays | applying_axes(cell, cell.attrs["task"])
    if most_seconds is not None and 3600 * plan(data, **arguments).core_hours > most_seconds:
        raise InputError(f"Running this cell again would take over {most_seconds:g} s. {_OR_KEEP}")
    again = sweep(data, **arguments, progress=False)
    if "repeat" in cell.coords:
        again = again.sel(repeat=cell["repeat"].values)
    _require_same(again, cell, score)
    return again


def _swept_data(cell: xr.Dataset) -> Any:
    from knnsweep.datasets.loading import load

    if not (source := recorded_source(cell)):
        raise InputError(
            "This test needs predictions, and the result does not say where its data is. "
            f"Pass the sweep's data as data= (for arrays: data=X, y=y, test=...). {_OR_KEEP}"
        )
    return load(**source)


def _require_same(again: xr.Dataset, cell: xr.Dataset, score: str) -> None:
    if again.attrs["fingerprint"] != cell.attrs.get("fingerprint"):
        raise InputError(
            f"The data is not what this result was swept on. Pass that data. {_OR_KEEP}"
        )
    # A joined result keeps the attributes of its first part, which may not be this cell's.
    found, held = again[score], cell[score]
    if found.shape != held.shape or not np.allclose(found, held, rtol=1e-9, atol=0):
        raise InputError(
            f"Run again, this cell gets another {score} than the result holds. If the result was "
            f"joined from several sweeps, compare those. {_OR_KEEP}"
        )

"""A cell's predictions: reading those that were kept, and running it again for the others."""

import json
from typing import Any

import numpy as np
import xarray as xr

from knnsweep.analysis.settings import applying_axes
from knnsweep.errors import InputError

_KEEP = "Or sweep with keep='predictions'."


def was_scored(predictions: xr.DataArray) -> xr.DataArray:
    """Where there is a prediction. A gap is NaN among numbers and "" among text."""
    return predictions.notnull() & (predictions != "" if predictions.dtype.kind in "OUT" else True)


def with_predictions(
    cell: xr.Dataset, score: str, data: Any, most_seconds: float | None = None, **arrays: Any
) -> xr.Dataset:
    """``cell`` run again on ``data``, or else on the data that the result names."""
    from knnsweep.api.sweeping import plan, sweep
    from knnsweep.datasets.loading import load

    settings = json.loads(cell.attrs.get("settings", "{}"))
    if settings.get("cv") == "custom":
        raise InputError(
            "A result does not hold its splitter, so its cells cannot be run again. "
            "Sweep with keep='predictions'."
        )
    if data is None:
        source = json.loads(cell.attrs.get("source", "null"))
        if source is None:
            raise InputError(
                "This test needs predictions, and the result does not say where its data is. "
                f"Pass the sweep's data as data= (for arrays: data=X, y=y, test=...). {_KEEP}"
            )
        data = load(**source)
    settings |= {"keep": "predictions", "inner_cv": None}
    settings |= arrays | applying_axes(cell, cell.attrs["task"])
    if most_seconds is not None and 3600 * plan(data, **settings).core_hours > most_seconds:
        raise InputError(f"Running this cell again would take over {most_seconds:g} s. {_KEEP}")
    again = sweep(data, **settings, progress=False)
    if again.attrs["fingerprint"] != cell.attrs.get("fingerprint"):
        raise InputError(f"The data is not what this result was swept on. Pass that data. {_KEEP}")
    if "repeat" in cell.coords:
        again = again.sel(repeat=cell["repeat"].values)
    # A joined result keeps the attributes of its first part, which may not be this cell's.
    if again[score].shape != cell[score].shape or not np.allclose(
        again[score], cell[score], 1e-9, 0
    ):
        raise InputError(
            f"Run again, this cell gets another {score} than the result holds. If the result was "
            f"joined from several sweeps, compare those. {_KEEP}"
        )
    return again

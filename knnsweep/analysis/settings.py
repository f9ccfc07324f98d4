"""From a result back to the arguments that made it."""

import json
from typing import Any

import xarray as xr

from knnsweep.axes.grid import applicable
from knnsweep.axes.table import AXES


def recorded_options(result: xr.Dataset) -> dict[str, Any]:
    """The keywords of ``sweep`` that are not axes. Empty if the result has lost them."""
    return json.loads(result.attrs.get("settings", "{}"))


def recorded_source(result: xr.Dataset) -> dict[str, Any]:
    """The keywords with which ``load`` finds the data again. Empty if arrays were swept."""
    return json.loads(result.attrs.get("source", "null")) or {}


def applying_axes(cell: xr.Dataset, task: str) -> dict[str, Any]:
    """The axes of a cell, without those it only repeats over (p under cosine)."""
    given = {name: AXES[name].read(cell[name].values) for name in AXES if name in cell.coords}
    defaults = {name: axis.default for name, axis in AXES.items()}
    applying = applicable(defaults | given, task)
    return {name: value for name, value in given.items() if name in applying}

"""From a result's cell back to the arguments that make it."""

from typing import Any

import xarray as xr

from knnsweep.axes.grid import applicable
from knnsweep.axes.table import AXES


def applying_axes(cell: xr.Dataset, task: str) -> dict[str, Any]:
    """The axes of a cell, without those it only repeats over (p under cosine)."""
    given = {name: AXES[name].read(cell[name].values) for name in AXES if name in cell.coords}
    applying = applicable({name: given.get(name, AXES[name].default) for name in AXES}, task)
    return {name: value for name, value in given.items() if name in applying}

"""Results joined, read as percentages and laid out as tables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

import knnsweep as ks
from knnsweep.analysis.rendering import for_reading
from knnsweep.results.standings import average


def join(dim: str, results: Mapping[Any, xr.Dataset]) -> xr.Dataset:
    """The accuracies of sweeps of one grid side by side, along a new dimension."""
    parts = [result[["accuracy", "n_test"]].reset_coords(drop=True) for result in results.values()]
    return xr.concat(parts, pd.Index(list(results), name=dim))


def percent(result: xr.Dataset, score: str = "accuracy", **cell: Any) -> xr.DataArray:
    """A score at ``cell``, averaged over folds and repeats."""
    return 100 * average(result[score].sel(cell))


def percent_table(values: xr.DataArray, across: str) -> pd.DataFrame:
    """A column for each value of ``across``, and a row for each of the rest."""
    rest = [dim for dim in values.dims if dim != across]
    rows = values.transpose(*rest, across).values.reshape(-1, values.sizes[across])
    labels = pd.MultiIndex.from_product([values[dim].values for dim in rest], names=rest)
    columns = [f"{across}={value}" for value in values[across].values]
    return pd.DataFrame(rows, labels, columns).map("{:.2f}%".format).reset_index()


def five_best(result: xr.Dataset) -> pd.DataFrame:
    return for_reading(ks.summary(result).head(5))

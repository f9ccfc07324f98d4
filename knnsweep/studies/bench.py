"""Where a study's sweeps run and are saved, and how long each took."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

import knnsweep as ks
from knnsweep.views.pages import Block, write_page

Value = TypeVar("Value")
Sections = dict[str, Iterable[Block]]


@dataclass
class Bench:
    study: str
    folder: Path
    quick: bool
    client: Any
    timings: list[tuple[str, int, float]] = field(default_factory=list)

    def pick(self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    def sweep(self, name: str, *data: Any, **grid: Any) -> xr.Dataset:
        start = perf_counter()
        store = self._path(f"{self.study}-{name}", "zarr")
        result = ks.sweep(*data, store=store, client=self.client, **grid)
        self.timings.append((name, result.status.size, perf_counter() - start))
        return result

    def timing(self) -> list[Block]:
        _, counts, times = zip(*self.timings, strict=True)
        rows = [*self.timings, ("all", sum(counts), sum(times))]
        return [
            "Wall-clock time of each sweep in this run, saving included. Cells count every fold "
            "and repeat. A sweep that was already in the folder was only read back.",
            pd.DataFrame(
                [(name, f"{cells:,}", f"{seconds:.2f}") for name, cells, seconds in rows],
                columns=["sweep", "cells", "seconds"],
            ),
        ]

    def write(self, title: str, lead: str, sections: Sections) -> Path:
        lead += " This is the quick version: its numbers come from cut-down grids." * self.quick
        return write_page(self._path(self.study, "html"), title, sections, lead)

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{name}{'-quick' * self.quick}.{suffix}"


def join(dim: str, results: Mapping[Any, xr.Dataset], *variables: str) -> xr.Dataset:
    """Sweeps of one grid side by side, along a new dimension."""
    names = ["accuracy", "n_test", *variables]
    parts = [result[names].reset_coords(drop=True) for result in results.values()]
    return xr.concat(parts, pd.Index(list(results), name=dim))


def percent(result: xr.Dataset, score: str = "accuracy", **cell: Any) -> xr.DataArray:
    """A score at ``cell``, averaged over folds and repeats."""
    values = result[score].sel(cell)
    return 100 * values.mean(
        [dim for dim in ("repeat", "fold") if dim in values.dims], skipna=False
    )


def percent_table(values: xr.DataArray, across: str) -> pd.DataFrame:
    """A column for each value of ``across``, and a row for each of the rest."""
    rest = [dim for dim in values.dims if dim != across]
    rows = values.transpose(*rest, across).values.reshape(-1, values.sizes[across])
    labels = pd.MultiIndex.from_product([values[dim].values for dim in rest], names=rest)
    columns = [f"{across}={value}" for value in values[across].values]
    return pd.DataFrame(rows, labels, columns).map("{:.2f}%".format).reset_index()

"""One run of a study: where its sweeps run and are saved, and how long each took."""

from collections.abc import Iterable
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
class Study:
    name: str
    folder: Path
    quick: bool
    client: Any
    timings: list[tuple[str, int, float]] = field(default_factory=list)
    """The name, cells and seconds of each sweep so far."""

    def pick(self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    def sweep(self, name: str, *data: Any, **grid: Any) -> xr.Dataset:
        start = perf_counter()
        store = self._path(f"{self.name}-{name}", "zarr")
        result = ks.sweep(*data, store=store, client=self.client, **grid)
        self.timings.append((name, result.status.size, perf_counter() - start))
        return result

    def timings_section(self) -> list[Block]:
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
        if self.quick:
            lead += " This is the quick version: its numbers come from cut-down grids."
        return write_page(self._path(self.name, "html"), title, sections, lead)

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / self.pick(f"{name}.{suffix}", f"{name}-quick.{suffix}")

"""A report's section on where the time went."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr
from dask.utils import format_time

from knnsweep.results.standings import DRAWS
from knnsweep.results.wording import word
from knnsweep.views.pages import Block

_NOTABLY_SLOWER = 1.25


def timings_section(result: xr.Dataset) -> Iterator[Block]:
    if "seconds" not in result:
        return
    seconds = result["seconds"].compute()
    yield (
        f"These {int(seconds.count()):,} searches add up to {format_time(float(seconds.sum()))} "
        f"of one core, or {format_time(float(seconds.mean()))} each. Searches that share work "
        "share its time, and each one answers every k and weighting."
    )
    rows = []
    for axis in (str(dim) for dim in seconds.dims if dim not in DRAWS):
        means = seconds.mean([dim for dim in seconds.dims if dim != axis]).to_series()
        if means.max() > _NOTABLY_SLOWER * means.min():
            quickest = f"{word(axis, means.idxmin())} ({format_time(means.min())})"
            slowest = f"{word(axis, means.idxmax())} ({format_time(means.max())})"
            rows.append((axis, quickest, slowest))
    if rows:
        yield pd.DataFrame(rows, columns=["axis", "quickest value", "slowest value"])

"""A result as one page."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from dask.utils import format_time

from knnsweep.analysis.predictions import with_predictions
from knnsweep.analysis.ranking import summary_of
from knnsweep.analysis.rendering import for_reading
from knnsweep.axes.table import AXES
from knnsweep.errors import KnnsweepError
from knnsweep.results.standings import DRAWS, Standings, spell, with_error, word
from knnsweep.views.curves import curves
from knnsweep.views.diagnostics import confusion_plot, mistakes_plot, residual_plot, spectrum_plot
from knnsweep.views.heatmaps import heat_map
from knnsweep.views.pages import Block, Bullets, write_page
from knnsweep.views.plots import picture, title_of
from knnsweep.views.slices import cut

_TOP_CELLS, _MOST_HEAT_MAPS, _MOST_MAPPED = 15, 4, 40_000
_MOST_RERUN_PAIRS, _MOST_RERUN_SECONDS = 1e9, 30
_NOTABLY_SLOWER, _MOST_LISTED = 1.25, 12
_HALF = {"width": 560, "height": 360}


def report(
    result: xr.Dataset,
    path: str | os.PathLike[str],
    score: str | None = None,
    *,
    title: str = "kNN sweep",
) -> Path:
    """Write one HTML file that works offline, and stays under 10 MB however large the sweep.

    It shows the best cells, a curve for each axis, heat maps, the best cell's confusion matrix or
    residuals, timings and provenance. If the sweep kept neither confusion nor predictions, the
    best cell is run again, provided that it is small and its data is on this machine.

    Parameters
    ----------
    result : xarray.Dataset
    path : str or path
    score : str, optional
        The default is the sweep's first score.
    title : str

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=range(1, 6), keep="confusion")
    >>> ks.report(result, getfixture("tmp_path") / "digits.html").name
    'digits.html'
    """
    standings = Standings(result, score)
    table = summary_of(standings)
    axes = list(table.attrs["importance"])
    winner = result.isel(dict(zip(standings.axes, standings.winner, strict=True)))
    sections = {
        "Best cells": [for_reading(table.head(_TOP_CELLS)), Bullets(table.attrs["notes"])],
        "Each axis": _curves(standings, axes),
        "Pairs of axes": _heat_maps(standings, axes),
        "All axes": [picture(standings)] if len(axes) > 2 else [],
        "The best cell": _close_up(standings, winner),
        "Timings": _timings(standings),
        "Provenance": [_provenance(standings)],
    }
    reached = with_error(standings.mean[standings.winner], standings.error[standings.winner])
    cell = spell(standings.cell(standings.winner)) or "the only one"
    lead = f"The best of {standings.n_ranked:,} cells is {cell}, with {standings.label} {reached}."
    return write_page(path, title, sections, lead)


def _curves(standings: Standings, axes: list[str]) -> Iterator[Block]:
    if len(axes) > 1:
        yield "The axis that matters most comes first. The others are held at the best cell."
    for axis in axes:
        yield curves(
            cut(standings, [axis], pin=True), axis, None, title_of(standings, axis), **_HALF
        )


def _heat_maps(standings: Standings, axes: list[str]) -> Iterator[Block]:
    for pair in islice(combinations(axes, 2), _MOST_HEAT_MAPS):
        y, x = sorted(pair, key=standings.values.sizes.__getitem__)
        slices = cut(standings, [y, x], pin=True, most=_MOST_MAPPED)
        yield heat_map(slices, x, y, title_of(standings, x, y), **_HALF)


def _mistakes(standings: Standings, winner: xr.Dataset) -> Block:
    classifying = standings.kind.task == "classification"
    repeats = winner.sizes.get("repeat", 1)
    title = "Confusion matrix" + (f", summed over {repeats} repeats" if repeats > 1 else "")
    if "confusion" in winner:
        return confusion_plot(winner["confusion"], title)
    if "predictions" not in winner and _is_small_and_local(winner):
        # The data may have moved or changed since the sweep, and the report must not need it.
        with suppress(KnnsweepError):
            winner = with_predictions(winner, standings.kind.name, None, _MOST_RERUN_SECONDS)
    if "predictions" not in winner:
        kept = "confusion" if classifying else "predictions"
        return f"Sweep with keep='{kept}' (--keep {kept}) to see its mistakes here."
    if classifying:
        return mistakes_plot(winner["predictions"], winner["truth"], title)
    return residual_plot(winner["predictions"], winner["truth"])


def _is_small_and_local(cell: xr.Dataset) -> bool:
    source = cell.attrs.get("source", "null")
    if source == "null" or "://" in source or not {"n_test", "n_train"} <= set(cell):
        return False
    pairs = (cell["n_test"].astype(float) * cell["n_train"]).sum()
    return bool(pairs <= _MOST_RERUN_PAIRS)


def _close_up(standings: Standings, winner: xr.Dataset) -> Iterator[Block]:
    yield _mistakes(standings, winner)
    causes = {"vote_ties": "The vote was tied", "distance_ties": "The k-th neighbour was tied"}
    for name, cause in causes.items():
        if name in winner and (share := float(winner[name].mean())) > 0:
            yield f"{cause} in {share:.2%} of its predictions."
    if "singular_values" in winner and winner["singular_values"].notnull().any():
        yield spectrum_plot(winner["singular_values"])


def _timings(standings: Standings) -> Iterator[Block]:
    if "seconds" not in standings.result:
        return
    seconds = standings.result["seconds"].compute()
    yield (
        f"These {int(seconds.count()):,} searches add up to {format_time(float(seconds.sum()))} "
        f"of one core, or {format_time(float(seconds.mean()))} each. Searches that share work "
        "share its time, and each one answers every k and weighting."
    )
    rows = []
    for axis in (str(dim) for dim in seconds.dims if dim not in DRAWS):
        means = seconds.mean([dim for dim in seconds.dims if dim != axis]).to_series()
        if means.max() > _NOTABLY_SLOWER * means.min():
            ends = (means.idxmin(), means.min()), (means.idxmax(), means.max())
            rows.append([axis, *(f"{word(axis, at)} ({format_time(time)})" for at, time in ends)])
    if rows:
        yield pd.DataFrame(rows, columns=["axis", "quickest value", "slowest value"])


def _provenance(standings: Standings) -> pd.DataFrame:
    result = standings.result
    facts: dict[str, Any] = {}
    for axis in standings.axes:
        values = standings.values.get_index(axis)
        words = [word(axis, value) for value in values[:_MOST_LISTED]]
        if len(values) > _MOST_LISTED:
            words[3:] = "...", f"{word(axis, values[-1])} ({len(values):,} values)"
        facts[axis] = ", ".join(words)
    for name, value in result.coords.items():
        if name in AXES and not value.ndim:
            facts[str(name)] = word(str(name), value.item())
    for name in ("source", "settings"):
        given = json.loads(result.attrs.get(name, "null")) or {}
        facts |= {key: value for key, value in given.items() if value not in (None, [])}
    for name in ("task", "evaluation", "seed", "fingerprint", "knnsweep_version"):
        if name in result.attrs:
            facts[name] = result.attrs[name]
    rows = [(k, ", ".join(map(str, v)) if isinstance(v, list) else v) for k, v in facts.items()]
    return pd.DataFrame(rows, columns=["setting", "value"])

"""A result as one page."""

import os
from collections.abc import Iterator
from itertools import combinations, islice
from pathlib import Path

import xarray as xr

from knnsweep.analysis.ranking import summary_of
from knnsweep.analysis.rendering import for_reading
from knnsweep.results.standings import Standings
from knnsweep.results.wording import spell, with_error
from knnsweep.views.best_cell import best_cell_section
from knnsweep.views.pages import Block, Bullets, write_page
from knnsweep.views.plots import figure_of
from knnsweep.views.provenance import provenance_section
from knnsweep.views.roles import Roles, assign_roles
from knnsweep.views.timings import timings_section

_TOP_CELLS, _MOST_HEAT_MAPS, _MOST_MAPPED = 15, 4, 40_000
_WIDTH, _HEIGHT = 560, 360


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
    overview = [figure_of(standings, assign_roles(standings, Roles()))] if len(axes) > 2 else []
    sections = {
        "Best cells": [for_reading(table.head(_TOP_CELLS)), Bullets(table.attrs["notes"])],
        "Each axis": _curves(standings, axes),
        "Pairs of axes": _heat_maps(standings, axes),
        "All axes": overview,
        "The best cell": best_cell_section(standings),
        "Timings": timings_section(result),
        "Provenance": provenance_section(standings),
    }
    reached = with_error(standings.mean[standings.winner], standings.error[standings.winner])
    cell = spell(standings.cell(standings.winner)) or "the only one"
    lead = f"The best of {standings.n_ranked:,} cells is {cell}, with {standings.label} {reached}."
    return write_page(path, title, sections, lead)


def _curves(standings: Standings, axes: list[str]) -> Iterator[Block]:
    if len(axes) > 1:
        yield "The axis that matters most comes first. The others are held at the best cell."
    for axis in axes:
        yield _pinned(standings, Roles(axis))


def _heat_maps(standings: Standings, axes: list[str]) -> Iterator[Block]:
    for pair in islice(combinations(axes, 2), _MOST_HEAT_MAPS):
        shorter, longer = sorted(pair, key=lambda axis: standings.values.sizes[axis])
        yield _pinned(standings, Roles(x=longer, y=shorter))


def _pinned(standings: Standings, roles: Roles) -> Block:
    """Half a page wide, with the other axes held at the best cell."""
    return figure_of(standings, roles, pin=True, most=_MOST_MAPPED, width=_WIDTH, height=_HEIGHT)

"""Ranking the cells of a result, and choosing one."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from knnsweep.analysis.notes import importance, notes_on
from knnsweep.analysis.printable import printable
from knnsweep.axes.table import AXES
from knnsweep.axes.values import one_of, read
from knnsweep.errors import InputError
from knnsweep.results.standings import Standings, average, score_names

RULES = ("best", "one_se")


class Summary(pd.DataFrame):
    """A DataFrame that shows ``attrs["notes"]`` under its rows."""

    @property
    def _constructor(self) -> type["Summary"]:
        return Summary

    def __repr__(self) -> str:
        notes = [f"- {printable(note)}" for note in self.attrs.get("notes", [])]
        return "\n".join([super().__repr__(), *notes])

    def _repr_html_(self) -> str | None:
        rows = super()._repr_html_()
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.attrs.get("notes", []))
        return rows and f"{rows}<ul>{notes}</ul>"


def summary(result: xr.Dataset, score: str | None = None) -> pd.DataFrame:
    """Rank the cells of a result, best first.

    Parameters
    ----------
    result : xarray.Dataset
        From ``sweep`` or ``open_results``. It may be cut with ``sel`` or joined with ``concat``.
    score : str, optional
        What to rank by. The default is the sweep's first score.

    Returns
    -------
    pandas.DataFrame
        One row for each cell that has a score in every fold: its axes, its mean score, the
        standard error ``se``, ``near_best`` (within one standard error of the best), and the
        other scores. ``attrs["notes"]`` says how to read it and is printed with it.
        ``attrs["importance"]`` gives, for each axis, the score lost at its worst value when the
        other axes are tuned again.

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=[1, 200])
    >>> table = ks.summary(result)
    >>> table.k.tolist(), table.near_best.tolist()
    ([1, 200], [True, False])
    """
    return summary_of(Standings(result, score))


def summary_of(standings: Standings) -> pd.DataFrame:
    near = _near_best(standings)
    order = standings.order()
    places = np.unravel_index(order, standings.mean.shape) if standings.axes else ()
    columns: dict[str, Any] = {
        axis: standings.values.get_index(axis).take(place)
        for axis, place in zip(standings.axes, places, strict=True)
    }
    columns[standings.score] = standings.mean.ravel()[order]
    columns["se"] = standings.error.ravel()[order]
    columns["near_best"] = near.ravel()[order]
    sizes = dict(zip(standings.axes, standings.mean.shape, strict=True))
    for name in score_names(standings.result):
        if name != standings.score and not name.startswith("inner_"):
            mean = average(standings.result[name]).variable.set_dims(sizes)
            columns[name] = mean.values.ravel()[order]
    table = Summary(columns, copy=False)
    table.attrs = {
        "score": standings.score,
        "axes": list(standings.axes),
        "importance": importance(standings),
        "notes": notes_on(standings, int(near.sum()), standings.cell(_simplest(standings))),
    }
    return table


def best(result: xr.Dataset, score: str | None = None, *, rule: str = "best") -> dict[str, Any]:
    """Choose a cell. Its own score is optimistic, since the same rows chose it and scored it.

    Parameters
    ----------
    result : xarray.Dataset
        From ``sweep`` or ``open_results``. It may be cut with ``sel`` or joined with ``concat``.
    score : str, optional
        What to choose by. The default is the sweep's first score.
    rule : {"best", "one_se"}
        ``"best"`` takes the best mean score, and of equal cells the first in the grid.
        ``"one_se"`` takes the simplest cell within one standard error of that: the largest k,
        then the fewest features or components, then the most smoothing.

    Returns
    -------
    dict
        A value for each swept axis, ready for ``result.sel``.

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=[1, 200], pca=[2, 30])
    >>> ks.best(result)
    {'k': 1, 'pca': 30}
    """
    rule = read("rule", one_of(RULES), rule)
    standings = Standings(result, score)
    if rule == "best":
        return standings.cell(standings.winner)
    if np.isnan(standings.error[standings.winner]):
        raise InputError(
            f"rule='one_se' needs a standard error, and this result has none for "
            f"{standings.score}. Sweep with cv=5 and keep the folds, or use rule='best'."
        )
    return standings.cell(_simplest(standings))


def _near_best(standings: Standings) -> np.ndarray:
    """The cells within one standard error of the best; with no such error, those equal to it."""
    margin = np.nan_to_num(standings.error[standings.winner])
    return standings.merit >= standings.merit[standings.winner] - margin


def _simplest(standings: Standings) -> tuple[int, ...]:
    """The simplest cell near the best, and of equally simple ones the best."""
    if not standings.axes:
        return ()
    candidates = np.flatnonzero(_near_best(standings))
    ordered = [axis for axis in AXES.values() if axis.simpler and axis.name in standings.axes]
    for axis in sorted(ordered, key=lambda axis: axis.name != "k"):
        places = np.unravel_index(candidates, standings.mean.shape)
        values = standings.coordinate(axis.name)[places[standings.axes.index(axis.name)]]
        simplicity = axis.simpler * values
        candidates = candidates[simplicity == simplicity.max()]
    return standings.position(candidates[np.argmax(standings.merit.ravel()[candidates])])

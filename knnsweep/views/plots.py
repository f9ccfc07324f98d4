"""Choosing a picture for a result."""

from html import escape

import xarray as xr
from bokeh.embed import file_html
from bokeh.models import LayoutDOM
from bokeh.resources import INLINE

from knnsweep.axes.table import AXES
from knnsweep.drawing.canvas import HEIGHT
from knnsweep.drawing.scales import is_numeric
from knnsweep.errors import InputError, did_you_mean
from knnsweep.results.standings import MEASURES, Readings, Standings, score_names
from knnsweep.views.curves import curves
from knnsweep.views.heatmaps import heat_map
from knnsweep.views.slices import cut

MOST_LINES = 24
_MOST_LINES_UNASKED = 8


def plot(
    result: xr.Dataset,
    x: str | None = None,
    hue: str | None = None,
    score: str | None = None,
    *,
    y: str | None = None,
    title: str | None = None,
) -> LayoutDOM:
    """Draw a result: curves with standard errors, or a heat map when two axes are long.

    Any further axis gets a selector, which opens at the best cell.

    Parameters
    ----------
    result : xarray.Dataset
        From ``sweep`` or ``open_results``. It may be cut with ``sel`` or joined with ``concat``.
    x : str, optional
        The horizontal axis. Naming it without ``y`` asks for curves.
    hue : str, optional
        The axis that gets a curve for each value, at most 24.
    score : str, optional
        The default is the sweep's first score. It may also be ``"recall"``, ``"seconds"``,
        ``"vote_ties"`` or ``"distance_ties"``.
    y : str, optional
        The vertical axis of a heat map.
    title : str, optional

    Returns
    -------
    bokeh.models.LayoutDOM
        A figure, or a column of selectors and a figure. It shows itself in Jupyter; elsewhere
        pass it to ``bokeh.io.show`` or ``bokeh.io.save``.

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=range(1, 6), weights=["uniform", "inverse"])
    >>> [item.label.value for item in ks.plot(result).legend.items]
    ['uniform', 'inverse']
    """
    drawn = picture(_standings(result, score), x, hue, y, title)
    # A page of its own needs no output_notebook(), no extension and no network.
    drawn._repr_html_ = lambda: _framed(drawn)
    return drawn


def _standings(result: xr.Dataset, score: str | None) -> Standings:
    if score is None or score not in MEASURES:
        return Standings(result, score)
    scores = score_names(result)
    if score not in result:
        drawable = [*scores, *(name for name in MEASURES if name in result)]
        raise InputError(
            f"score={score!r} is not in this result, which can draw {', '.join(drawable)}."
            + " Recall comes with search='lsh'." * (score == "recall")
        )
    return Readings(result, score)


def picture(
    standings: Standings,
    x: str | None = None,
    hue: str | None = None,
    y: str | None = None,
    title: str | None = None,
) -> LayoutDOM:
    _check(standings, {"x": x, "hue": hue, "y": y})
    x, hue, y = _choose(standings, x, hue, y)
    drawn = [axis for axis in (y, hue, x) if axis]
    title = title_of(standings, *reversed(drawn)) if title is None else title
    if x and y:
        return heat_map(cut(standings, drawn), x, y, title)
    return curves(cut(standings, drawn), x, hue, title)


def title_of(standings: Standings, *axes: str) -> str:
    label = standings.label[0].upper() + standings.label[1:]
    return f"{label} by {' and '.join(axes)}" if axes else label


def _check(standings: Standings, roles: dict[str, str | None]) -> None:
    axes, given = standings.axes, {role: axis for role, axis in roles.items() if axis is not None}
    for role, axis in given.items():
        if axis not in axes and axis in AXES and axis in standings.result.dims:
            raise InputError(f"{standings.score} does not vary with {axis}. Leave out {role}=.")
        if axis not in axes:
            raise InputError(
                f"{role}={axis!r} is not swept in this result, whose axes are: "
                f"{', '.join(axes) or 'none'}.{did_you_mean(axis, axes)}"
            )
    if {"hue", "y"} <= set(given):
        raise InputError("hue asks for curves and y for a heat map. Give one or the other.")
    if len(set(given.values())) < len(given):
        raise InputError(f"{' and '.join(given)} both name {roles['x']!r}. Give each its own axis.")
    if "hue" in given and (lines := standings.values.sizes[given["hue"]]) > MOST_LINES:
        raise InputError(
            f"hue={given['hue']!r} would draw {lines} curves, and {MOST_LINES} is the most. "
            f"Pick some with sel, or draw a heat map with y={given['hue']!r}."
        )


def _choose(
    standings: Standings, x: str | None, hue: str | None, y: str | None
) -> tuple[str | None, str | None, str | None]:
    """Give the roles that were left open to axes: long runs of numbers first."""
    sizes = standings.values.sizes
    free = sorted(
        (axis for axis in standings.axes if axis not in (x, hue, y)),
        key=lambda axis: (
            sizes[axis] == 1,
            not is_numeric(standings.coordinate(axis)),
            -sizes[axis],
        ),
    )
    if x is None and not free:
        return hue or y, None, None
    steered = x is not None
    x = x or free.pop(0)
    if hue or y:
        return x, hue, y
    long = [axis for axis in free if sizes[axis] > _MOST_LINES_UNASKED]
    if long and not steered:
        return x, None, long[0]
    short = [axis for axis in free if 1 < sizes[axis] <= _MOST_LINES_UNASKED]
    return x, short[0] if short else None, None


def _framed(drawn: LayoutDOM) -> str:
    page = escape(file_html(drawn, INLINE, "knnsweep"))
    height = (drawn.height or HEIGHT + 120) + 20
    return f'<iframe srcdoc="{page}" style="border: 0; width: 100%; height: {height}px"></iframe>'

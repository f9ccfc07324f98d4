"""A result as one figure."""

from html import escape
from typing import Any

import xarray as xr
from bokeh.embed import file_html
from bokeh.models import LayoutDOM
from bokeh.resources import INLINE

from knnsweep.drawing.canvas import HEIGHT
from knnsweep.errors import InputError
from knnsweep.results.standings import MEASURES, Readings, Standings, score_names
from knnsweep.views.curves import curves
from knnsweep.views.heatmaps import heat_map
from knnsweep.views.roles import Roles, assign_roles
from knnsweep.views.slices import MOST_SCORES, slices_of

_SELECTORS_HEIGHT, _FRAME_MARGIN = 120, 20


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
    standings = _standings(result, score)
    drawn = figure_of(standings, assign_roles(standings, Roles(x, hue, y)), title)
    # A page of its own needs no output_notebook(), no extension and no network.
    drawn._repr_html_ = lambda: _as_iframe(drawn)
    return drawn


def figure_of(
    standings: Standings,
    roles: Roles,
    title: str | None = None,
    pin: bool = False,
    most: int = MOST_SCORES,
    **size: Any,
) -> LayoutDOM:
    """A heat map if there is a ``y``, or else curves. ``pin`` and ``most`` go to ``slices_of``."""
    axes = [axis for axis in roles if axis]
    if title is None:
        label = standings.label[0].upper() + standings.label[1:]
        title = f"{label} by {' and '.join(axes)}" if axes else label
    slices = slices_of(standings, axes[::-1], pin, most)
    if roles.x and roles.y:
        return heat_map(slices, roles.x, roles.y, title, **size)
    return curves(slices, roles.x, roles.hue, title, **size)


def _standings(result: xr.Dataset, score: str | None) -> Standings:
    if score is None or score not in MEASURES:
        return Standings(result, score)
    drawable = [*score_names(result), *(name for name in MEASURES if name in result)]
    if score not in drawable:
        hint = " Recall comes with search='lsh'." if score == "recall" else ""
        raise InputError(
            f"score={score!r} is not in this result, which can draw {', '.join(drawable)}.{hint}"
        )
    return Readings(result, score)


def _as_iframe(drawn: LayoutDOM) -> str:
    page = escape(file_html(drawn, INLINE, "knnsweep"))
    height = (drawn.height or HEIGHT + _SELECTORS_HEIGHT) + _FRAME_MARGIN
    return f'<iframe srcdoc="{page}" style="border: 0; width: 100%; height: {height}px"></iframe>'

"""What the tab shows of a sweep's scores, as plain values at a size that no grid can raise."""

from dataclasses import asdict
from typing import Any

import xarray as xr

from knnsweep.drawing.scales import scale_of, thinned
from knnsweep.results.standings import Standings
from knnsweep.results.wording import with_error, word

_MOST_CELLS, _MOST_CURVES, _MOST_POINTS = 10, 6, 300


def leading_scores(result: xr.Dataset) -> dict[str, Any]:
    """The best cells, and for each axis the best score at each of its values."""
    standings = Standings(result)
    sizes = standings.values.sizes
    varying = [axis for axis in standings.axes if sizes[axis] > 1]
    longest = sorted(varying, key=lambda axis: -sizes[axis])[:_MOST_CURVES]
    return {
        "label": standings.label,
        "header": [*standings.axes, standings.label],
        "rows": [_row(standings, flat) for flat in standings.order()[:_MOST_CELLS]],
        "curves": [_curve(standings, axis) for axis in longest],
    }


def _row(standings: Standings, flat: int) -> list[str]:
    position = standings.position(flat)
    words = [word(axis, value) for axis, value in standings.cell(position).items()]
    return [*words, with_error(standings.mean[position], standings.error[position])]


def _curve(standings: Standings, axis: str) -> dict[str, Any]:
    values = standings.coordinate(axis)
    shown = thinned(values, _MOST_POINTS)
    return {
        "scale": asdict(scale_of(axis, values[shown])),
        "scores": standings.profile(axis)[shown].tolist(),
    }

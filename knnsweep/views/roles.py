"""Which axis of a result runs along x, which along y, and which gets a curve for each value."""

from typing import NamedTuple

from knnsweep.analysis.picking import require_swept
from knnsweep.axes.table import AXES
from knnsweep.drawing.scales import is_numeric
from knnsweep.errors import InputError
from knnsweep.results.standings import Standings

_MOST_CURVES, _MOST_CURVES_UNASKED = 24, 8


class Roles(NamedTuple):
    x: str | None = None
    hue: str | None = None
    y: str | None = None


def assign_roles(standings: Standings, asked: Roles) -> Roles:
    """Give the roles that were left open to axes: long runs of numbers first."""
    _check(standings, asked)
    sizes = standings.values.sizes

    def suits_x(axis: str) -> tuple[bool, bool, int]:
        return sizes[axis] > 1, is_numeric(standings.coordinate(axis)), sizes[axis]

    free = sorted((axis for axis in standings.axes if axis not in asked), key=suits_x, reverse=True)
    if not asked.x and not free:
        return Roles(x=asked.hue or asked.y)
    x = asked.x or free.pop(0)
    if asked.hue or asked.y:
        return asked._replace(x=x)
    long = [axis for axis in free if sizes[axis] > _MOST_CURVES_UNASKED]
    if long and not asked.x:
        return Roles(x, y=long[0])
    short = [axis for axis in free if 1 < sizes[axis] <= _MOST_CURVES_UNASKED]
    return Roles(x, hue=short[0] if short else None)


def _check(standings: Standings, asked: Roles) -> None:
    given = {role: axis for role, axis in asked._asdict().items() if axis is not None}
    for role, axis in given.items():
        if axis not in standings.axes and axis in AXES and axis in standings.result.dims:
            raise InputError(f"{standings.score} does not vary with {axis}. Leave out {role}=.")
        require_swept(standings, axis, role)
    if asked.hue and asked.y:
        raise InputError("hue asks for curves and y for a heat map. Give one or the other.")
    if len(set(given.values())) < len(given):
        raise InputError(f"{' and '.join(given)} both name {asked.x!r}. Give each its own axis.")
    if asked.hue and (n_curves := standings.values.sizes[asked.hue]) > _MOST_CURVES:
        raise InputError(
            f"hue={asked.hue!r} would draw {n_curves} curves, and {_MOST_CURVES} is the most. "
            f"Pick some with sel, or draw a heat map with y={asked.hue!r}."
        )

"""Cutting a result down to one cell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray as xr

from knnsweep.axes.table import AXES
from knnsweep.datasets.wording import some
from knnsweep.errors import InputError, did_you_mean
from knnsweep.results.standings import Standings
from knnsweep.results.wording import spell, word


class Picked(NamedTuple):
    cell: dict[str, Any]
    """Every axis that was given to the sweep, swept or not."""
    result: xr.Dataset
    """Cut down to the cell."""
    was_chosen: bool
    """Whether its score took part in picking it."""


def at_winner(standings: Standings) -> xr.Dataset:
    """The result, cut down to its best cell."""
    return standings.result.isel(dict(zip(standings.axes, standings.winner, strict=True)))


def pick(standings: Standings, wanted: Mapping[str, Any]) -> Picked:
    """The best of the cells that have the ``wanted`` values."""
    positions = {axis: [_position(standings, axis, value)] for axis, value in wanted.items()}
    matching = Standings(standings.result.isel(positions), standings.score)
    if wanted and not matching.n_ranked:
        raise InputError(f"{spell(dict(wanted))} is missing or impossible. Compare another cell.")
    result = at_winner(matching)
    given = {str(name): value.item() for name, value in result.coords.items() if name in AXES}
    return Picked(given | matching.cell(matching.winner), result, matching.n_ranked > 1)


def require_swept(standings: Standings, axis: str, role: str | None = None) -> None:
    """``role`` is the keyword that named ``axis``, if one did."""
    if axis not in standings.axes:
        named = f"{role}={axis!r}" if role else repr(axis)
        raise InputError(
            f"{named} is not swept in this result, whose axes are: "
            f"{', '.join(standings.axes) or 'none'}.{did_you_mean(axis, standings.axes)}"
        )


def _position(standings: Standings, axis: str, value: Any) -> int:
    """Found by its word, so that "all", None and inf are one value."""
    require_swept(standings, axis)
    words = [word(axis, held) for held in standings.result.get_index(axis)]
    if word(axis, value) not in words:
        raise InputError(f"{axis}={value!r} is not in this result, which has {some(words)}.")
    return words.index(word(axis, value))

"""A report's section on what was swept, and on which data."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from knnsweep.analysis.settings import recorded_options, recorded_source
from knnsweep.axes.table import AXES
from knnsweep.results.standings import Standings
from knnsweep.results.wording import word
from knnsweep.views.pages import Block

_MOST_LISTED = 12
_ATTRIBUTES = ("task", "evaluation", "seed", "fingerprint", "knnsweep_version")


def provenance_section(standings: Standings) -> Iterator[Block]:
    result = standings.result
    facts: dict[str, Any] = {
        axis: _abridged(axis, standings.values.get_index(axis)) for axis in standings.axes
    }
    for name, value in result.coords.items():
        if name in AXES and not value.ndim:
            facts[str(name)] = word(str(name), value.item())
    for name, value in [*recorded_source(result).items(), *recorded_options(result).items()]:
        if value not in (None, []):
            facts[name] = ", ".join(map(str, value)) if isinstance(value, list) else value
    facts |= {name: result.attrs[name] for name in _ATTRIBUTES if name in result.attrs}
    yield pd.DataFrame(facts.items(), columns=["setting", "value"])


def _abridged(axis: str, values: pd.Index) -> str:
    if len(values) <= _MOST_LISTED:
        return ", ".join(word(axis, value) for value in values)
    first = ", ".join(word(axis, value) for value in values[:3])
    return f"{first}, ..., {word(axis, values[-1])} ({len(values):,} values)"

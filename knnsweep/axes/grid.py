"""A validated grid: the values of each axis, in the order given."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from knnsweep.axes.metrics import metric_named
from knnsweep.axes.options import OPTIONS
from knnsweep.axes.table import AXES, Axis
from knnsweep.axes.values import Value, is_every_row
from knnsweep.errors import InputError, did_you_mean

MOST_AXIS_VALUES = 1_000_000

# What scikit-learn calls the same things.
_OTHER_NAMES = {
    "n_neighbors": "k",
    "n_components": "pca",
    "scoring": "scores",
    "random_state": "seed",
    "algorithm": "search",
    "n_jobs": "client",
}


class Settings(dict[str, Any]):
    """The values of the axes that apply to a cell. Hashable, so never changed once built."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True)
class Grid:
    """The axes that were given. The others hold their defaults."""

    given: Mapping[str, tuple[Value, ...]]
    dims: tuple[str, ...]
    """The axes given as sequences, which become dimensions."""

    def values(self, name: str) -> tuple[Value, ...]:
        return self.given.get(name, (AXES[name].default,))

    @property
    def size(self) -> int:
        return math.prod(len(values) for values in self.given.values())


def read_grid(arguments: Mapping[str, Any]) -> Grid:
    """Validate keyword arguments that name axes."""
    given, dims = {}, []
    for name, argument in arguments.items():
        if name not in AXES:
            known = [*AXES, *OPTIONS, "store", "test", "groups", "client"]
            hint = did_you_mean(_OTHER_NAMES.get(name, name), known)
            raise InputError(f"{name!r} is neither an axis nor an option.{hint}")
        if _is_sequence(argument):
            given[name] = _read_sequence(AXES[name], argument)
            dims.append(name)
        else:
            given[name] = (AXES[name].read(argument),)
    grid = Grid(given, tuple(dims))
    if "per_class" in given and not all(map(is_every_row, grid.values("train_size"))):
        raise InputError("per_class takes the place of train_size. Give one or the other.")
    return grid


def applicable(cell: Mapping[str, Any], task: str) -> Settings:
    """``cell`` without the axes that do not apply to it."""
    kept: dict[str, Any] = {"task": task}
    for name, value in cell.items():
        condition = AXES[name].applies
        if condition is None or condition.holds(kept):
            kept[name] = value
    del kept["task"]
    return Settings(kept)


def canonical(settings: Settings) -> Settings:
    """One spelling for settings that mean the same, so that they are computed once."""
    p = metric_named(settings["metric"]).p if "metric" in settings else None
    return settings if p is None else Settings(settings, metric="minkowski", p=p)


def _is_sequence(argument: Any) -> bool:
    is_scalar = isinstance(argument, str | bytes | Mapping) or getattr(argument, "ndim", None) == 0
    return isinstance(argument, Iterable) and not is_scalar


def _read_sequence(axis: Axis, argument: Any) -> tuple[Value, ...]:
    if isinstance(argument, set | frozenset):
        raise InputError(f"{axis.name} needs its values in an order. Give a list.")
    given = list(islice(argument, MOST_AXIS_VALUES + 1))
    if len(given) > MOST_AXIS_VALUES:
        raise InputError(f"{axis.name} has over {MOST_AXIS_VALUES:,} values. Use a coarser step.")
    values = tuple(map(axis.read, given))
    if not values:
        raise InputError(f"{axis.name} has no values. Give at least one.")
    if axis.name == "train_size" and len({type(value) for value in values}) > 1:
        raise InputError(
            "train_size mixes row counts (ints) and fractions (floats). Use one kind; "
            "all the rows are 1.0, or their count."
        )
    if len(set(values)) < len(values):
        value, times = Counter(values).most_common(1)[0]
        raise InputError(f"{axis.name}={axis.show(value)} is given {times} times. Give it once.")
    return values

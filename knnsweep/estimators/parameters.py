"""An estimator's parameters, derived from the tables of axes and options."""

from collections.abc import Callable, Mapping
from dataclasses import field, make_dataclass
from typing import Any, NamedTuple, TypeVar

from knnsweep.axes.options import OPTIONS
from knnsweep.axes.table import AXES, Axis

Estimator = TypeVar("Estimator", bound=type)

FIT_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.metadata["fits"])


class _Parameter(NamedTuple):
    name: str
    default: Any
    help: str


def takes_parameters(task: str) -> Callable[[Estimator], Estimator]:
    """Give a class the ``__init__`` that scikit-learn inspects, and list its parameters."""
    parameters = _parameters(task)

    def decorate(cls: Estimator) -> Estimator:
        fields = [
            (name, Any, field(default=default, kw_only=name != "k"))
            for name, default, _ in parameters
        ]
        cls.__init__ = make_dataclass(cls.__name__, fields).__init__  # type: ignore[misc]
        lines = [f"{it.name} : default={it.default!r}\n        {it.help}" for it in parameters]
        cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", "\n    ".join(lines))
        return cls

    return decorate


def changed_axes(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """k, and the axes that are off their defaults. Only those can be given to no purpose."""
    given = {name: AXES[name].read(value) for name, value in parameters.items() if name in AXES}
    # By their spelling, since train_size=1 is one row and 1.0 is all of them.
    return {
        name: value
        for name, value in given.items()
        if name == "k" or repr(value) != repr(AXES[name].default)
    }


def _parameters(task: str) -> list[_Parameter]:
    """k, then the other axes that can matter in ``task``, then the options that shape a fit."""
    parameters = []
    for axis in sorted(AXES.values(), key=lambda axis: axis.name != "k"):
        if _can_matter(axis, task):
            # None is how people write "no limit" and "adaptive".
            default = None if axis.default in axis.words else axis.default
            parameters.append(_Parameter(axis.name, default, axis.help))
    for name in FIT_OPTIONS:
        parameters.append(_Parameter(name, OPTIONS[name].default, OPTIONS[name].metadata["help"]))
    return parameters


def _can_matter(axis: Axis, task: str) -> bool:
    if axis.applies is None:
        return True
    if axis.applies.on == "task":
        return axis.applies.holds({"task": task})
    return _can_matter(AXES[axis.applies.on], task)

"""An estimator's parameters, derived from the tables of axes and options."""

from collections.abc import Callable, Mapping
from dataclasses import field, make_dataclass
from typing import Any, TypeVar

from knnsweep.axes.options import OPTIONS, TASKS
from knnsweep.axes.table import AXES, Axis

Estimator = TypeVar("Estimator", bound=type)

FIT_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.metadata["fits"])


def serves(axis: Axis, task: str) -> bool:
    """Whether the axis can matter in this task."""
    if axis.applies is None:
        return True
    if axis.applies.on == "task":
        return axis.applies.holds({"task": task})
    return serves(AXES[axis.applies.on], task)


def takes_parameters(task: str) -> Callable[[Estimator], Estimator]:
    """Give a class the ``__init__`` that scikit-learn inspects, and list its parameters."""
    assert task in TASKS
    axes = [axis for axis in AXES.values() if serves(axis, task)]
    # None is how people write "no limit" and "adaptive".
    known: dict[str, tuple[Any, str]]
    known = {a.name: (None if a.default in a.words else a.default, a.help) for a in axes}
    known |= {name: (OPTIONS[name].default, OPTIONS[name].metadata["help"]) for name in FIT_OPTIONS}
    known = {"k": known["k"], **known}

    def decorate(cls: Estimator) -> Estimator:
        fields = [(n, Any, field(default=v, kw_only=n != "k")) for n, (v, _) in known.items()]
        cls.__init__ = make_dataclass(cls.__name__, fields).__init__  # type: ignore[misc]
        lines = [f"{n} : default={v!r}\n        {text}" for n, (v, text) in known.items()]
        cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", "\n    ".join(lines))
        return cls

    return decorate


def changed_axes(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """k, and the axes that are off their defaults. Only those can be given to no purpose."""
    read = {name: AXES[name].read(value) for name, value in parameters.items() if name in AXES}
    # By their spelling, since train_size=1 is one row and 1.0 is all of them.
    return {n: v for n, v in read.items() if n == "k" or repr(v) != repr(AXES[n].default)}

"""The settings of ``run`` and ``plan``. Each is a flag, a TOML key and a keyword of one name."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from knnsweep.axes.options import OPTIONS
from knnsweep.axes.table import AXES, Axis
from knnsweep.cli.words import one_value, several_names, several_values
from knnsweep.datasets.options import COLUMN_OPTIONS, READING_OPTIONS, LoadOption

Settings = dict[str, Any]
"""What was given, by the keyword of each flag."""


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str
    help: str
    parse: Callable[[str], Any] = str
    is_switch: bool = False
    """Whether the flag alone, with no value, means true."""


def spelling(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def chosen(flags: Iterable[Flag], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that ``settings`` holds for ``flags``, in the order they were given."""
    names = {flag.name for flag in flags}
    return {name: value for name, value in settings.items() if name in names}


def _axis_flag(axis: Axis) -> Flag:
    default = "" if axis.name == "k" else f" [{axis.show(axis.default)}]"
    condition = f" (when {axis.applies.text})" if axis.applies else ""
    help = f"{axis.help}{condition}{default}"
    return Flag(axis.name, "VALUES", help, several_values, isinstance(axis.default, bool))


def _option_flag(name: str) -> Flag:
    default, about = OPTIONS[name].default, OPTIONS[name].metadata
    help = about["help"] + ("" if default in (None, ()) else f" [{str(default).lower()}]")
    if about["several"]:
        return Flag(name, "VALUES", help, several_values)
    return Flag(name, "VALUE", help, one_value, isinstance(default, bool))


def _loading_flag(option: LoadOption) -> Flag:
    if option.kind is str:
        parse = several_names if option.many else str
        return Flag(option.name, "NAMES" if option.many else "NAME", option.help, parse)
    if option.many:
        return Flag(option.name, "VALUES", option.help, several_values)
    return Flag(option.name, "VALUE", option.help, one_value, option.kind is bool)


COLUMNS = tuple(_loading_flag(option) for option in COLUMN_OPTIONS)
READING = tuple(_loading_flag(option) for option in READING_OPTIONS)
LOADING = (*COLUMNS, *READING)
SWEPT = tuple(_axis_flag(axis) for axis in AXES.values())
# image_shape reaches the sweep with the data.
EVALUATION = tuple(_option_flag(name) for name in OPTIONS if name != "image_shape")
CHUNKS = Flag("chunks", "ROWS", "rows per block, in place of the planner's choice", one_value)
STORE = Flag("store", "STORE", "save here as the sweep goes; the same command resumes or extends")
CLUSTER = (
    Flag("scheduler", "ADDRESS|FILE", "join a running dask cluster"),
    Flag("cluster", "FILE", "start the batch or MPI cluster that this YAML file describes"),
    Flag("workers", "N", "local worker processes [one worker, inside this process]", one_value),
    Flag("threads", "N", "threads per local worker [all cores, shared]", one_value),
    Flag("memory_limit", "SIZE", "memory per local worker, such as 4GB [all, shared]"),
)

SWEEP_SECTIONS = {
    "data": COLUMNS,
    "reading a file": READING,
    "axes": SWEPT,
    "evaluation": EVALUATION,
    "running": (STORE, CHUNKS, *CLUSTER),
}
SWEEP_FLAGS = {flag.name: flag for flags in SWEEP_SECTIONS.values() for flag in flags}

# Inside a sentence: a keyword alone (cv=), with a word (cv='loo') or with a list of words.
_KEYWORD = re.compile(
    rf"""
    (?<=[ (]) (?P<name> {"|".join(SWEEP_FLAGS)} ) =
    (?P<values> '[a-z_]+' | \[ ('[a-z_]+' (,\ )?)+ \] )?
    (?= [.,;:)]* (\s|$) )
    """,
    re.VERBOSE,
)


def with_flags(message: str) -> str:
    """``message`` with the keywords that it recommends spelt as flags.

    >>> with_flags("k=0 is not valid. Pass over the title with skip_rows=.")
    'k=0 is not valid. Pass over the title with --skip-rows.'
    >>> with_flags("Use folds (cv=), cv='loo' or scale=['none', 'standard'].")
    'Use folds (--cv), --cv loo or --scale none,standard.'
    """

    def as_flag(match: re.Match[str]) -> str:
        words = ",".join(re.findall(r"\w+", match["values"] or ""))
        return f"{spelling(match['name'])} {words}".rstrip()

    return _KEYWORD.sub(as_flag, message)

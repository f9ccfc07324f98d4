"""The commands and their arguments. Nothing heavy is imported, so ``--help`` is instant."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from knnsweep.cli import commands
from knnsweep.cli.config import read_config
from knnsweep.cli.flags import (
    CLUSTER,
    LOADING,
    READING,
    STORE,
    SWEEP_SECTIONS,
    Flag,
    Settings,
    spelling,
)
from knnsweep.errors import InputError, did_you_mean
from knnsweep.version import __version__

Command = Callable[[Settings], None]

_DATA = "a named set (digits, usps, letter), a file, or a zarr store"
_RESULT = "a store that `knnsweep run -o` wrote"
_SCORE = "the score that ranks the cells [the first]"
_VALUES = (
    "VALUES is one value, a list (1,2,inf), a range with both ends (1..100), one with a step "
    "(500..7200:100), or a mix. A list or a range is swept. Defaults are in brackets."
)


class _Parser(argparse.ArgumentParser):
    """Reports a mistake like any other, and leaves out what was not given."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **arguments)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        namespace, unknown = super().parse_known_args(args, namespace)
        if not unknown:
            return namespace, unknown
        if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
            word, hint = flags[0], did_you_mean(flags[0], self._option_string_actions)
        else:
            word, hint = unknown[0], " Separate values with commas and no spaces, as in --k 1,3,5."
        raise InputError(f"`{self.prog}` takes no {word!r}.{hint or ' See its --help.'}")


class _Once(argparse.Action):
    """argparse would keep the last of two ``--k`` and silently drop the first."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if hasattr(namespace, self.dest):
            raise InputError(f"{flag} is given twice. Give it once; commas separate its values.")
        setattr(namespace, self.dest, value)


def parse(arguments: Sequence[str] | None) -> tuple[Command, Settings]:
    """The command to call and its settings. Flags win over the configuration file."""
    settings = vars(_build().parse_args(arguments))
    if "config" in settings:
        settings = read_config(settings.pop("config")) | settings
    return settings.pop("command"), settings


def _build() -> _Parser:
    parser = _Parser(prog="knnsweep", description="Exact k-nearest-neighbour parameter sweeps.")
    parser.add_argument("--version", action="version", version=f"knnsweep {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (command, add_arguments) in _COMMANDS.items():
        child = choices.add_parser(name, help=command.__doc__, description=command.__doc__)
        child.set_defaults(command=command)
        child.add_argument("--traceback", action="store_true", help="show where a failure arose")
        add_arguments(child)
    return parser


def _add_flags(group: Any, flags: Iterable[Flag]) -> None:
    for flag in flags:
        names = ["-o", spelling(flag.name)] if flag is STORE else [spelling(flag.name)]
        alone = {"nargs": "?", "const": True} if flag.is_switch else {}
        group.add_argument(
            *names, action=_Once, type=_reader(flag), metavar=flag.metavar, help=flag.help, **alone
        )


def _reader(flag: Flag) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return flag.parse(text)
        except InputError as error:  # argparse would hide the message of a ValueError
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

    return read


def _sweep_arguments(parser: _Parser) -> None:
    parser.usage = "%(prog)s [DATA] [--config FILE] [--SETTING VALUE ...]"
    parser.epilog = _VALUES
    parser.add_argument("data", nargs="?", metavar="DATA", help=_DATA)
    parser.add_argument("--config", action=_Once, metavar="FILE", help="settings as TOML keys")
    for title, flags in SWEEP_SECTIONS.items():
        _add_flags(parser.add_argument_group(title), flags)


def _summary_arguments(parser: _Parser) -> None:
    parser.add_argument("result", metavar="STORE", help=_RESULT)
    parser.add_argument("--score", help=_SCORE)
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    parser.add_argument(
        "--top", type=int, metavar="N", help="cells to show [10 in a table, or all]"
    )


def _import_arguments(parser: _Parser) -> None:
    parser.add_argument("data", metavar="DATA", help=_DATA)
    parser.add_argument("-o", "--output", required=True, metavar="STORE", help="the store to write")
    _add_flags(parser.add_argument_group("data"), LOADING)


def _report_arguments(parser: _Parser) -> None:
    parser.add_argument("result", metavar="STORE", help=_RESULT)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the page to write")
    parser.add_argument("--score", help=_SCORE)


def _predict_arguments(parser: _Parser) -> None:
    parser.add_argument("result", metavar="STORE", help=_RESULT)
    parser.add_argument("rows", metavar="FILE", help="rows with the training file's columns")
    parser.add_argument("-o", "--output", metavar="FILE", help="a new CSV file [standard output]")
    parser.add_argument("--data", help="the data that was swept, if it has moved")
    parser.add_argument("--score", help=_SCORE)
    parser.add_argument(
        "--rule", default="best", help="best, or one_se for the simplest cell near it [best]"
    )
    _add_flags(parser.add_argument_group("reading the new file"), READING)


def _study_arguments(parser: _Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="usps or letter")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="where to write")
    parser.add_argument("--quick", action="store_true", default=False, help="a cut-down version")
    _add_flags(parser.add_argument_group("running"), CLUSTER)


_COMMANDS: dict[str, tuple[Command, Callable[[_Parser], None]]] = {
    "run": (commands.run, _sweep_arguments),
    "plan": (commands.plan, _sweep_arguments),
    "summary": (commands.summary, _summary_arguments),
    "report": (commands.report, _report_arguments),
    "predict": (commands.predict, _predict_arguments),
    "import": (commands.import_data, _import_arguments),
    "study": (commands.study, _study_arguments),
}

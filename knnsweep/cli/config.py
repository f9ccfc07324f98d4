"""Settings from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from knnsweep.cli.flags import SWEEP_FLAGS, Flag, Settings
from knnsweep.cli.words import several_values
from knnsweep.errors import InputError, did_you_mean

_KEYS = {"data": Flag("data", "DATA", ""), **SWEEP_FLAGS}
_MAY_BE_NUMBERS = ("groups", "sheet", "memory_limit")


def read_config(path: str) -> Settings:
    """The settings in a file. A string is read as it would be on the command line."""
    try:
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    settings = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if isinstance(value, dict):
            raise InputError(f"{path} has a [{key}] table. Put every setting at the top level.")
        if name not in _KEYS:
            raise InputError(f"{path}: {key!r} is not a setting.{did_you_mean(name, _KEYS)}")
        try:
            settings[name] = _read(_KEYS[name], value)
        except InputError as error:
            raise InputError(f"{path}: {key}: {error}") from None
    return settings


def _read(flag: Flag, value: Any) -> Any:
    if isinstance(value, str):
        return flag.parse(value)
    if flag.parse is str and flag.name not in _MAY_BE_NUMBERS:
        raise InputError(f"{value!r} must be a string, in quotes.")
    if isinstance(value, list) and value and flag.parse is several_values:
        # An item may be a range. The last comma keeps a list of one a list.
        return several_values("".join(f"{item}," for item in value))
    return value

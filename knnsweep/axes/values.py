"""Readers for one value of a setting. Each returns the stored form or raises ``Rejected``."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any

from knnsweep.errors import InputError, did_you_mean

Value = bool | int | float | str
Reader = Callable[[Any], Any]

NO_LIMIT = math.inf


class Rejected(Exception):
    """Says what a value should have been; ``read`` adds the setting's name."""


def read(name: str, reader: Reader, value: Any) -> Any:
    """The stored form of ``value``, which may be a numpy scalar or a 0-d array."""
    ndim = getattr(value, "ndim", None)
    if ndim == 0:
        value = value.item()
    elif isinstance(ndim, int) and hasattr(value, "tolist"):
        value = value.tolist()  # An array would answer a reader's `==` with an array.
    try:
        return reader(value)
    except Rejected as reason:
        raise InputError(f"{name}={value!r} is not valid: {name} must be {reason}") from None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def whole(least: int = 1, most: int = 2**31 - 1) -> Reader:
    def reader(value: Any) -> int:
        if not (_is_number(value) and least <= value <= most and value == int(value)):
            raise Rejected(f"a whole number from {least} to {most}.")
        return int(value)

    return reader


def count_or(word: str) -> Reader:
    """A count from 1, or no limit, which may be spelt as ``word``, None or inf."""

    count = whole()

    def reader(value: Any) -> int | float:
        if value is None or value in (word, "inf", NO_LIMIT):
            return NO_LIMIT
        try:
            return count(value)
        except Rejected:
            raise Rejected(f"a whole number of at least 1, or {word!r}.") from None

    return reader


def power(value: Any) -> float:
    if value == "inf":
        return math.inf
    if not (_is_number(value) and value > 0):
        raise Rejected("a number above 0, or inf.")
    return float(value)


def penalty(value: Any) -> float:
    if not (_is_number(value) and 0 <= value < math.inf):
        raise Rejected("a finite number of at least 0.")
    return float(value)


def bandwidth(value: Any) -> float:
    if value is None or value in ("none", "adaptive"):
        return 0.0
    if not (_is_number(value) and 0 <= value < math.inf):
        raise Rejected("a finite number above 0, or None to adapt it to each query.")
    return float(value)


def size(value: Any) -> int | float:
    if _is_number(value) and isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    if _is_number(value) and 0 < value <= 1:
        return float(value)
    raise Rejected("a row count (an int of at least 1) or a fraction (a float above 0, up to 1).")


def is_every_row(size: Value) -> bool:
    """The fraction 1.0, which equals the count 1 and means something else."""
    return isinstance(size, float) and size == 1


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Rejected("True or False.")
    return value


def one_of(choices: Collection[str], aliases: Mapping[Any, str] | None = None) -> Reader:
    """A word from ``choices``, which is read when called, so a table may still grow."""

    def reader(value: Any) -> str:
        if value is None or isinstance(value, str):
            word = (aliases or {}).get(value, "none" if value is None else value)
            if word in choices:
                return str(word)
        raise Rejected(f"one of {', '.join(choices)}.{did_you_mean(value, choices)}")

    return reader

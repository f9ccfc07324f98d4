"""From what is typed to the values that the Python functions take."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from knnsweep.axes.grid import MOST_AXIS_VALUES
from knnsweep.errors import InputError

_NUMBER = r"\s*(-?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?::{_NUMBER})?")
_OTHER_LISTS = re.compile(r"\d+([-: ]\d+)+|(range)?[\[(].*[\])]")
_CONSTANTS = {"none": None, "true": True, "false": False}


def one_value(text: str) -> Any:
    """A number, a constant or a word.

    >>> [one_value(text) for text in ("3", "1.0", "inf", "none", "loo")]
    [3, 1.0, inf, None, 'loo']
    """
    word = text.strip()
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return _CONSTANTS.get(word.lower(), word)


def several_values(text: str) -> Any:
    """A list where there is a comma or a range, and otherwise one value.

    >>> several_values("none,1..3,10..30:10"), several_values("5"), several_values("5,")
    ([None, 1, 2, 3, 10, 20, 30], 5, [5])
    """
    if _OTHER_LISTS.fullmatch(text):
        raise InputError(f"{text!r} is not a list or a range. Write them as 1,3,5 and 1..5.")
    if "," not in text and ".." not in text:
        return one_value(text)
    values: list[Any] = []
    for item in _items(text):
        values += _expand(item, len(values)) if ".." in item else [one_value(item)]
    return values


def several_names(text: str) -> list[int | str]:
    """Words exactly as typed, such as columns, and ranges of positions.

    >>> several_names("none,2..4,Sepal..cm")
    ['none', 2, 3, 4, 'Sepal..cm']
    """
    names: list[Any] = []
    for item in _items(text):
        names += _expand(item, len(names)) if _RANGE.fullmatch(item) else [item]
    return names


def _items(text: str) -> list[str]:
    items = [item.strip() for item in text.removesuffix(",").split(",")]
    if not all(items):
        raise InputError(f"{text!r} has an empty item. Put one comma between values.")
    return items


def _expand(text: str, n_before: int) -> list[int | float]:
    """The values of a range, which follows ``n_before`` others in its list."""
    match = _RANGE.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a range. Write first..last, or first..last:step.")
    parts = match.groups(default="1")
    # Decimal steps land on 0.3 itself, where sums of floats would miss it.
    first, last, step = map(Decimal, parts)
    if step <= 0 or last < first:
        raise InputError(f"{text!r} has no values. A range runs upwards, in steps above 0.")
    kind = int if all(part.lstrip("-").isdigit() for part in parts) else float
    if kind is float and not match[3] and (last - first) != int(last - first):
        raise InputError(f"{text!r} needs a step, as in 0.1..0.9:0.2.")
    count = int((last - first) / step) + 1
    if n_before + count > MOST_AXIS_VALUES:
        raise InputError(
            f"{text!r} makes {count:,} values, and a list holds at most {MOST_AXIS_VALUES:,}. "
            "Use a coarser step, as in 1..1000:10."
        )
    return [kind(first + index * step) for index in range(count)]

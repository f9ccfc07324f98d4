"""A summary as text for a terminal, a spreadsheet or a program."""

import json
import math
import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from knnsweep.analysis.printable import printable
from knnsweep.results.wording import word

_WIDTH = 100
_DIGITS = 4
# A spreadsheet runs text that starts like this, unless it is only a signed number or a sign.
_FORMULA = re.compile(r"(?![+-][\d.]*\Z)[=+\-@\t\r]")


def render(table: pd.DataFrame, form: str) -> str:
    """A summary as a "table", "csv" or "json". CSV holds the rows alone, with no notes."""
    return {"table": _as_table, "csv": _as_csv, "json": _as_json}[form](table)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """A summary as strings: axes as words, scores to a fixed number of places."""
    shown = _with_axes_as(word, table)
    for name in shown.select_dtypes("float"):
        places = _places(table[table.attrs["score"] if name == "se" else name])
        shown[name] = ["" if math.isnan(value) else f"{value:.{places}f}" for value in table[name]]
    shown["near_best"] = ["yes" if near else "" for near in table["near_best"]]
    return shown if table["se"].notna().any() else shown.drop(columns=["se", "near_best"])


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _map_distinct(frame[name], _never_a_formula)
    return safe.rename(columns=_never_a_formula).to_csv(index=False, lineterminator="\n")


def _never_a_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _places(scores: pd.Series) -> int:
    """The decimal places that give the largest of ``scores`` its significant digits."""
    largest = scores.abs().max()
    if not 0 < largest < math.inf:
        return _DIGITS
    return max(0, _DIGITS - math.ceil(math.log10(largest)))


def _as_table(table: pd.DataFrame) -> str:
    rows = for_reading(table).map(printable).rename(columns=printable).to_string(index=False)
    wrapper = textwrap.TextWrapper(_WIDTH, "- ", "  ", break_on_hyphens=False)
    notes = [wrapper.fill(printable(note)) for note in table.attrs["notes"]]
    return "\n".join([rows, "", *notes])


def _as_csv(table: pd.DataFrame) -> str:
    return to_csv(_with_axes_as(word, table)).removesuffix("\n")


def _as_json(table: pd.DataFrame) -> str:
    cells = _with_axes_as(_json_value, table).replace([math.nan, math.inf, -math.inf], None)
    return json.dumps({**table.attrs, "cells": cells.to_dict("records")}, indent=2)


def _json_value(axis: str, value: Any) -> Any:
    """Numbers stay numbers, but for those that stand for a word. JSON has no infinity."""
    if isinstance(value, bool):
        return value
    text = word(axis, value)
    return json.loads(text) if isinstance(value, int | float) and text[-1].isdigit() else text


def _with_axes_as(spelling: Callable[[str, Any], Any], table: pd.DataFrame) -> pd.DataFrame:
    shown = pd.DataFrame(table)
    for axis in table.attrs["axes"]:
        shown[axis] = _map_distinct(table[axis], partial(spelling, axis))
    return shown


def _map_distinct(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """One call for each distinct value, since a million cells have few."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    mapped = pd.Series([function(value) for value in distinct], dtype=object)
    return mapped.take(codes).set_axis(column.index)

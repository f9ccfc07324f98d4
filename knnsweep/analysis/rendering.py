"""A summary as text for a terminal, a spreadsheet or a program."""

import json
import math
import re
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from knnsweep.axes.values import one_of, read, whole
from knnsweep.results.standings import word

_WIDTH = 100
# A spreadsheet runs text that starts like this, unless it is only a signed number or a sign.
_FORMULA = re.compile(r"(?![+-][\d.]*\Z)[=+\-@\t\r]")


def printable(text: str) -> str:
    """``text`` with the characters that a terminal would act on written as escapes."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def defuse(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    texts = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.copy(deep=False)
    for name in texts:
        safe[name] = _map_distinct(texts[name], defuse)
    return safe.rename(columns=defuse).to_csv(index=False, lineterminator="\n")


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """A summary as strings: axes as words, scores to a fixed number of places."""
    shown = _with_words(table)
    for name in shown.select_dtypes("float"):
        largest = (
            shown[name].abs().max() if name != "se" else abs(table[table.attrs["score"]]).max()
        )
        places = max(0, 4 - math.ceil(math.log10(largest))) if 0 < largest < math.inf else 4
        shown[name] = ["" if math.isnan(value) else f"{value:.{places}f}" for value in shown[name]]
    shown["near_best"] = ["yes" if near else "" for near in table["near_best"]]
    return shown if table["se"].notna().any() else shown.drop(columns=["se", "near_best"])


def _map_distinct(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    mapped = pd.Series([function(value) for value in distinct], dtype=object)
    return mapped.take(codes).set_axis(column.index)


def _with_words(table: pd.DataFrame, spelling: Callable[[str, Any], Any] = word) -> pd.DataFrame:
    shown = pd.DataFrame(table)
    for axis in table.attrs["axes"]:
        shown[axis] = _map_distinct(table[axis], partial(spelling, axis))
    return shown


def _as_table(table: pd.DataFrame) -> str:
    rows = for_reading(table).map(printable).rename(columns=printable).to_string(index=False)
    wrapper = textwrap.TextWrapper(_WIDTH, "- ", "  ", break_on_hyphens=False)
    notes = [wrapper.fill(printable(note)) for note in table.attrs["notes"]]
    return "\n".join([rows, "", *notes])


def _as_csv(table: pd.DataFrame) -> str:
    return to_csv(_with_words(table)).removesuffix("\n")


def _json_value(axis: str, value: Any) -> Any:
    """Numbers stay numbers, but for those that stand for a word. JSON has no infinity."""
    text = word(axis, value)
    if isinstance(value, bool):
        return value
    return json.loads(text) if isinstance(value, int | float) and text[-1].isdigit() else text


def _as_json(table: pd.DataFrame) -> str:
    cells = _with_words(table, _json_value).replace([math.nan, math.inf, -math.inf], None)
    return json.dumps({**table.attrs, "cells": cells.to_dict("records")}, indent=2)


FORMATS = {"table": _as_table, "csv": _as_csv, "json": _as_json}


def render(table: pd.DataFrame, format: str = "table", top: int | None = 10) -> str:
    """The first ``top`` rows of a summary, or all. CSV holds the rows alone, with no notes."""
    write = FORMATS[read("format", one_of(FORMATS), format)]
    return write(table if top is None else table.head(read("top", whole(), top)))

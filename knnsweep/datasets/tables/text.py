"""Tables whose cells are set apart by a character or by whitespace."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.files import open_text
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.cells import is_number
from knnsweep.datasets.tables.grids import Page, sample_of, table_in_grid, usual_width
from knnsweep.datasets.tables.table import Table
from knnsweep.errors import InputError

_WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",", _WHITESPACE)
_OPENING_CHARACTERS = 2**16
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "whitespace": _WHITESPACE, "\\s+": _WHITESPACE}


def text_table(address: str, reading: Reading, known: Collection[str]) -> Table:
    if reading.separator is None:
        separator = _find_separator(address, reading)
    else:
        separator = _SEPARATOR_NAMES.get(reading.separator, reading.separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator={separator!r} must be one character, 'tab' or 'whitespace'.")
    grid = partial(_pages, address, reading, separator)
    reading = replace(reading, separator=separator)
    return table_in_grid(file_name(address), "line", grid, reading, known)


def _pages(address: str, reading: Reading, separator: str, length: int) -> Iterator[Page]:
    number = (reading.skip_rows or 0) + 1
    with open_text(address, reading) as file:
        rest = islice(file, number - 1, None)
        while lines := list(islice(rest, length)):
            if any('"' in line for line in lines):
                numbers, rows = _split_quoted(address, number, lines, rest, separator)
                number = numbers.pop()
                yield Page.of(numbers, rows)
            else:
                yield Page.of(range(number, number + len(lines)), _split(lines, separator))
                number += len(lines)


def _split(lines: list[str], separator: str) -> pa.ListArray:
    """Without quotes, no cell needs to become a Python object."""
    text = pa.array(lines, pa.string())
    if separator == _WHITESPACE:
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    return pc.split_pattern(text, separator)


def _split_quoted(
    address: str, first: int, lines: list[str], rest: Iterator[str], separator: str
) -> tuple[list[int], list[list[str]]]:
    """The rows that start in `lines`, and their line numbers, followed by that of the next row."""
    text: Iterator[str] = chain(lines, rest)
    if separator == _WHITESPACE:
        text = (line.replace("\t", " ").strip() + "\n" for line in text)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    numbers, rows = [first], []
    try:
        while reader.line_num < len(lines):
            rows.append(next(reader))
            if first + reader.line_num > numbers[-1] + 1:
                _refuse_swallowed_rows(address, numbers[-1], rows[-1], separator)
            numbers.append(first + reader.line_num)
    except csv.Error as error:
        raise InputError(
            f"Cannot read line {numbers[-1]} of {file_name(address)} ({error}). "
            "Look for a quote that is never closed, or set separator= or format=."
        ) from None
    return numbers, rows


def _refuse_swallowed_rows(address: str, number: int, cells: list[str], separator: str) -> None:
    """A quote left open in the last column would silently turn the rows below into one label."""
    later_lines = cells[-1].splitlines()[1:]
    if later_lines and all(line.count(separator) == len(cells) - 1 for line in later_lines):
        raise InputError(
            f"A quote in line {number} of {file_name(address)} is not closed, so it takes in the "
            "lines below. Close it or remove it."
        )


def _find_separator(address: str, reading: Reading) -> str:
    """One that cuts the lines evenly. Commas and spaces also occur in cells, so they come last."""
    with open_text(address, reading) as file:
        for _ in islice(file, reading.skip_rows or 0):
            pass
        opening = Counter(file.read(_OPENING_CHARACTERS))
    numbers: dict[str, float] = {}
    for separator in filter(opening.__contains__, _SEPARATORS):
        try:
            sample = sample_of(partial(_pages, address, reading, separator))
        except InputError:
            # Under a wrong separator, a long line is one overlong cell.
            if separator == max(_SEPARATORS, key=opening.__getitem__):
                raise
            continue
        width, share = usual_width(sample) if sample else (1, 1.0)
        if width > 1 and share > 0.5:
            cells = [cell for _, cells in sample[-5:] for cell in cells]
            # A tab that merely pads a comma leaves that comma at the end of the cell before it.
            if separator in "\t;|" and not cells[0].endswith((",", ";")):
                return separator
            numbers[separator] = sum(map(is_number, cells)) / len(cells)
    return max(numbers, key=numbers.__getitem__, default=",")

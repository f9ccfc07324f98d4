"""Tables whose cells are set apart by a character or by whitespace."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from itertools import chain, compress

import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.files import open_text
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.grids import Layout, sample_of, table_in_grid, usual_width
from knnsweep.datasets.tables.headers import Line
from knnsweep.datasets.tables.notation import is_number
from knnsweep.datasets.tables.table import Batch, Table, batch_rows, numbered
from knnsweep.errors import InputError

_WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",", _WHITESPACE)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "whitespace": _WHITESPACE, "\\s+": _WHITESPACE}
_OPENING_CHARACTERS = 2**16
# A no-break space is not among these, since it separates thousands.
_BETWEEN_WHITESPACE = re.compile(r"\S+", re.ASCII)


def delimited_table(address: str, reading: Reading, known: Collection[str]) -> Table:
    if reading.separator is None:
        separator, sample = _find_separator(address, reading)
    else:
        separator = _SEPARATOR_NAMES.get(reading.separator, reading.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(
                f"separator={separator!r} must be one character, 'tab' or 'whitespace'."
            )
        sample = _sample(address, reading, separator)
    line_length = sum(len(separator.join(cells)) + 1 for _, cells in sample) // max(1, len(sample))
    batches = partial(_batches, address, reading, separator, line_length)
    reading = replace(reading, separator=separator)
    return table_in_grid(file_name(address), "line", sample, batches, reading, known)


def _find_separator(address: str, reading: Reading) -> tuple[str, list[Line]]:
    """One that cuts the lines evenly. Commas and spaces also occur in cells, so they come last."""
    with open_text(address, reading, reading.skip_rows or 0) as file:
        opening = file.read(_OPENING_CHARACTERS)
    best_share, best = -1.0, None
    for separator in filter(opening.__contains__, _SEPARATORS):
        try:
            sample = _sample(address, reading, separator)
        except InputError:
            # Under a wrong separator, a long line is one overlong cell.
            if separator == max(_SEPARATORS, key=opening.count):
                raise
            continue
        width, share = usual_width(sample) if sample else (1, 1.0)
        if width > 1 and share > 0.5:
            cells = [cell for _, cells in sample[-5:] for cell in cells]
            # A tab that merely pads a comma leaves that comma at the end of the cell before it.
            if separator in "\t;|" and not cells[0].endswith((",", ";")):
                return separator, sample
            if (share_of_numbers := sum(map(is_number, cells)) / len(cells)) > best_share:
                best_share, best = share_of_numbers, (separator, sample)
    return best or (",", _sample(address, reading, ","))


def _sample(address: str, reading: Reading, separator: str) -> list[Line]:
    skipped = reading.skip_rows or 0
    with open_text(address, reading, skipped) as file:
        return sample_of(_Splitter(file_name(address), file, separator, skipped + 1).split(file))


def _batches(
    address: str, reading: Reading, separator: str, line_length: int, layout: Layout
) -> Iterator[Batch]:
    with open_text(address, reading, layout.start - 1) as file:
        splitter = _Splitter(layout.title, file, separator, layout.start)
        while text := file.read(line_length * batch_rows(layout.width)) + file.readline():
            regular = splitter.regular_batch(text, layout)
            yield regular or layout.batch(splitter.split(StringIO(text)))


@dataclass
class _Splitter:
    """Splits the lines of a file into cells. `place` is the number of the next line."""

    title: str
    file: Iterator[str]
    separator: str
    place: int

    def regular_batch(self, text: str, layout: Layout) -> Batch | None:
        """The batch that `split` would give, many times faster, if each line is one full row."""
        lines = text if text.endswith("\n") else text + "\n"
        columns = self._columns(lines, layout.width)
        if not columns:
            return None
        count = lines.count("\n")
        places: Sequence[int] = range(self.place, self.place + count)
        if len(columns[0]) != count:
            places = list(compress(places, lines.split("\n")))
        if len(columns[0]) != len(places) or not layout.is_filled_by(columns):
            return None
        self.place += count
        return Batch(columns[layout.used], places)

    def _columns(self, lines: str, width: int) -> list[pa.Array]:
        """As Arrow splits them, without the empty lines. Nothing if it cannot."""
        # A quote that is still open takes in this extra row, and so shows in the count of rows.
        extra_row = self.separator.join("0" * width)
        text = f"{lines}{extra_row}\n".encode()
        # Arrow knows neither a quote after padding nor a run of whitespace.
        if b'"' in text and (self.separator == _WHITESPACE or b' "' in text):
            return []
        if self.separator == _WHITESPACE:
            text = b"\n".join(b" ".join(line.split()) for line in text.split(b"\n"))
        names = numbered(width)
        try:
            table = read_csv(
                pa.py_buffer(text),
                ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
                ParseOptions(delimiter=self.separator),
                ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except ValueError:
            return []
        return table.combine_chunks().to_batches()[0][:-1].columns

    def split(self, lines: Iterable[str]) -> Iterator[Line]:
        """The rows that start in `lines`. A quoted cell may go on into the rest of the file."""
        lines = iter(lines)
        for line in lines:
            if '"' in line:
                cells, length = self._quoted(chain([line], lines, self.file))
            elif self.separator == _WHITESPACE:
                cells, length = _BETWEEN_WHITESPACE.findall(line), 1
            else:
                cells, length = line.split(self.separator), 1
            yield self.place, cells
            self.place += length

    def _quoted(self, lines: Iterator[str]) -> tuple[list[str], int]:
        """The cells of one row, and how many lines it takes."""
        if self.separator == _WHITESPACE:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(
                f"Cannot read line {self.place} of {self.title} ({error}). "
                "Look for a quote that is never closed, or set separator= or format=."
            ) from None
        # A quote left open in the last column would silently turn the rows below into one label.
        below = cells[-1].splitlines()[1:] if reader.line_num > 1 else []
        if below and all(line.count(self.separator) == len(cells) - 1 for line in below):
            raise InputError(
                f"A quote in line {self.place} of {self.title} is not closed, so it takes in the "
                "lines below. Close it or remove it."
            )
        return cells, reader.line_num

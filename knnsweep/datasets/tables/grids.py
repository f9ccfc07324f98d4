"""Find the table in a grid of text cells: titles above it, its header, its margins."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.limits import MAX_TABLE_COLUMNS, check_columns
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.cells import decimal_mark, is_number
from knnsweep.datasets.tables.headers import Line, as_header, count_titles, is_header
from knnsweep.datasets.tables.table import Batch, Table, batch_rows, numbered
from knnsweep.datasets.wording import counted, quoted
from knnsweep.errors import InputError

_SAMPLE_LINES = 300
_SAMPLE_CELLS = 50_000
_SAMPLE_PAGE_LINES = 20
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")


@dataclass
class Page:
    """Lines that are not blank: their numbers, and their trimmed cells in one array.

    A line has `widths` cells from `starts` on. `ends` is the running length of the cells.
    """

    numbers: np.ndarray
    cells: pa.Array
    ends: np.ndarray
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, numbers: Sequence[int], lines: pa.ListArray | list[list[str]]) -> "Page":
        lists = pa.array(lines, pa.list_(pa.string())) if isinstance(lines, list) else lines
        cells = pc.ascii_trim_whitespace(lists.flatten())
        offsets = lists.offsets.to_numpy()
        ends = np.append(0, np.cumsum(pc.binary_length(cells).to_numpy()))
        page = cls(np.asarray(numbers), cells, ends, offsets[:-1], np.diff(offsets))
        return page.where(page.characters(0, page.widths) > 0)

    def where(self, chosen: np.ndarray) -> "Page":
        numbers, starts, widths = self.numbers[chosen], self.starts[chosen], self.widths[chosen]
        return Page(numbers, self.cells, self.ends, starts, widths)

    def characters(self, first: int, stop: int | np.ndarray) -> np.ndarray:
        """The length of each line's cells from `first` up to `stop`."""
        return self.ends[self.starts + stop] - self.ends[self.starts + first]


Grid = Callable[[int], Iterable[Page]]
"""Reads the lines from the top, about so many at a time."""


def sample_of(grid: Grid) -> list[Line]:
    """The first lines, fewer of them if they are long."""
    sample: list[Line] = []
    size = 0
    for page in grid(_SAMPLE_PAGE_LINES):
        check_columns(page.widths.max(initial=0), MAX_TABLE_COLUMNS)
        cells = [cell.strip() for cell in page.cells.to_pylist()]
        for number, start, width in zip(page.numbers, page.starts, page.widths, strict=True):
            if any(line := cells[start : start + width]):
                sample.append((int(number), line))
        size += len(cells)
        if len(sample) >= _SAMPLE_LINES or (sample and size > _SAMPLE_CELLS):
            break
    return sample


def usual_width(sample: list[Line]) -> tuple[int, float]:
    """The commonest number of cells, and its share of the lines. Titles are not consulted."""
    widths = [len(cells) for _, cells in sample[len(sample) // 2 :]]
    width, count = Counter(widths).most_common(1)[0]
    return width, count / len(widths)


def table_in_grid(
    title: str, unit: str, grid: Grid, reading: Reading, known: Collection[str]
) -> Table:
    """`known` holds the column names that the header is expected to have, if any."""
    sample = sample_of(grid)
    if not sample:
        raise InputError(f"{title} is empty.")
    width, _ = usual_width(sample)
    skipped = count_titles(sample, width, reading) if reading.skip_rows is None else 0
    (start, first), *rest = sample[skipped:]
    body = [cells for _, cells in rest if len(cells) == width]
    header = as_header(first, width)
    has_header = reading.header
    if has_header is None:
        has_header = is_header(header, body, reading, known, f"{unit} {start} of {title}")
    if has_header and len(header) != width:
        raise _ragged(f"{unit} {start} of {title}", len(first), width)
    rows = body if has_header else [first, *body]
    kept = _within_margins([header, *body])
    table = Table(
        title,
        header[kept] if has_header else numbered(kept.stop - kept.start),
        has_header,
        lambda: _batches(table, grid, start + has_header, width, kept),
        unit,
        decimal=reading.decimal or decimal_mark(chain.from_iterable(rows)),
        notes=[f"Skipped {counted(skipped, unit)} above the table in {title}."] if skipped else [],
    )
    if table.decimal is None and reading.separator != ",":
        _refuse_unclear_marks(title, rows, ",." if reading.separator == ";" else ",")
    return table


def _within_margins(rows: list[list[str]]) -> slice:
    """The columns between empty ones at either side, such as a trailing separator leaves."""
    used = [position for cells in rows for position, cell in enumerate(cells) if cell]
    return slice(min(used), max(used) + 1)


def _refuse_unclear_marks(title: str, rows: list[list[str]], marks: str) -> None:
    for cell in chain.from_iterable(rows):
        if is_number(cell) and any(mark in cell for mark in marks):
            raise InputError(
                f"In {title}, the mark in {quoted(cell)} may be a decimal mark or may separate "
                "thousands. Name the decimal mark with decimal='.' or decimal=','."
            )


def _batches(table: Table, grid: Grid, start: int, width: int, kept: slice) -> Iterator[Batch]:
    last_firsts: list[str] = []
    for whole_page in grid(batch_rows(width)):
        page = whole_page.where(whole_page.numbers >= start)
        if not (length := len(page.numbers)):
            continue
        ragged = page.widths < kept.stop
        if not ragged.any():
            ragged = page.characters(kept.start, kept.stop) < page.characters(0, page.widths)
        if ragged.any():
            row = ragged.argmax()
            raise _ragged(table.place(page.numbers[row]), page.widths[row], kept.stop)
        cells = page.cells.take((page.starts + np.arange(kept.start, kept.stop)[:, None]).ravel())
        columns = [cells.slice(low, length) for low in range(0, len(cells), length)]
        last_firsts = (last_firsts + columns[0][-_SAMPLE_LINES:].to_pylist())[-_SAMPLE_LINES:]
        places = page.numbers.tolist()
        yield Batch(columns, places)
    # Under a column of text, the word "Total" would pass for one more class.
    if (
        len(last_firsts) > 2
        and _TOTAL.fullmatch(word := last_firsts.pop())
        and word not in last_firsts
    ):
        raise InputError(
            f"The last row, {table.place(places[-1])}, starts with {quoted(word)} and seems to sum "
            "up the others. Remove it or, if it is data, move it up."
        )


def _ragged(where: str, count: int, width: int) -> InputError:
    return InputError(
        f"Found {counted(count, 'cell')} in {where}, but {width:,} in the rest of the table. "
        "Correct it, or set separator= or skip_rows= if the table was misread."
    )

"""Find the table in a grid of text cells: titles above it, its header, its margins."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa

from knnsweep.datasets.limits import MAX_TABLE_COLUMNS, check_columns
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.cells import decimal_mark, is_number, is_word
from knnsweep.datasets.tables.table import Batch, Table, batch_rows, numbered
from knnsweep.datasets.wording import counted, quoted, some
from knnsweep.errors import InputError

Line = tuple[int, list[str]]

_SAMPLE_LINES = 300
_SAMPLE_CELLS = 50_000
_LEAST_SAMPLE_LINES = 12
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")


def sample_of(lines: Iterable[Line]) -> list[Line]:
    """The first lines that are not blank, trimmed."""
    sample: list[Line] = []
    size = 0
    for number, cells in islice(_filled(lines), _SAMPLE_LINES):
        check_columns(len(cells), MAX_TABLE_COLUMNS)
        sample.append((number, [cell.strip() for cell in cells]))
        size += len(cells)
        if size > _SAMPLE_CELLS and len(sample) >= _LEAST_SAMPLE_LINES:
            break
    return sample


def usual_width(sample: list[Line]) -> tuple[int, float]:
    """The commonest number of cells, and its share of the lines. Titles are not consulted."""
    widths = [len(cells) for _, cells in sample[len(sample) // 2 :]]
    width, count = Counter(widths).most_common(1)[0]
    return width, count / len(widths)


def table_in_grid(
    title: str,
    unit: str,
    lines: Callable[[], Iterable[Line]],
    reading: Reading,
    known: Collection[str],
) -> Table:
    """`known` holds the column names that the header is expected to have, if any."""
    sample = sample_of(lines())
    if not sample:
        raise InputError(f"{title} is empty.")
    width, _ = usual_width(sample)
    skipped = _count_titles(sample, width, reading) if reading.skip_rows is None else 0
    (start, first), *rest = sample[skipped:]
    body = [cells for _, cells in rest if len(cells) == width]
    header = _as_header(first, width)
    has_header = reading.header
    if has_header is None:
        has_header = _is_header(header, body, reading, known, f"{unit} {start} of {title}")
    if has_header and len(header) != width:
        raise _ragged(f"{unit} {start} of {title}", len(first), width)
    rows = body if has_header else [first, *body]
    kept = _within_margins([header, *body])
    table = Table(
        title,
        header[kept] if has_header else numbered(kept.stop - kept.start),
        has_header,
        lambda: _batches(table, lines(), start + has_header, width, kept),
        unit,
        decimal=reading.decimal or decimal_mark(chain.from_iterable(rows)),
        notes=[f"Skipped {counted(skipped, unit)} above the table in {title}."] if skipped else [],
    )
    if table.decimal is None and reading.separator != ",":
        _refuse_unclear_marks(title, rows, ",." if reading.separator == ";" else ",")
    return table


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(map(str.strip, line[1])))


def _count_titles(sample: list[Line], width: int, reading: Reading) -> int:
    """Titles and comments are lines of text that do not span the table."""
    for count, (_, cells) in enumerate(sample[:-1]):
        filled = [cell for cell in cells if cell]
        if not is_word(filled[0], reading.gaps):
            return count
        if len(cells) != width:
            # A short line that is mostly numbers is a damaged row, and is reported as one.
            is_damaged = len(filled) > 2 and 2 * sum(map(is_number, filled)) > len(filled)
            is_header = _names_columns(_as_header(cells, width), width, reading)
            if is_damaged or (
                is_header and not _header_follows(sample[count + 1 :], width, reading)
            ):
                return count
        elif not _is_padded_title(cells, sample[count + 1 :], reading):
            return count
    return len(sample) - 1


def _is_padded_title(cells: list[str], below: list[Line], reading: Reading) -> bool:
    """A spreadsheet pads its title to the width of the table."""
    width, filled = len(cells), sum(map(bool, cells))
    if filled == 1 and width > 2 and cells[0]:
        return True
    return (filled <= 2 and filled < width) and _header_follows(below, width, reading)


def _header_follows(below: list[Line], width: int, reading: Reading) -> bool:
    """Whether the next full line is all names, and the one after it is not."""
    full = [cells for _, cells in below if len(cells) == width and sum(map(bool, cells)) > 1]
    names = [_names_columns(cells, width, reading) for cells in full[:12]]
    return any(this and not following for this, following in pairwise(names))


def _names_columns(cells: list[str], width: int, reading: Reading) -> bool:
    filled = [cell for cell in cells if cell]
    spans = len(cells) == width and 2 * len(filled) > width
    return spans and all(is_word(cell, reading.gaps) for cell in filled)


def _as_header(cells: list[str], width: int) -> list[str]:
    """Undo numpy's leading "#", and R's omission of a name for the row names."""
    if cells[0] == "#" and len(cells) == width + 1:
        return cells[1:]
    if cells[0].startswith("# "):
        return [cells[0][2:], *cells[1:]]
    return ["", *cells] if len(cells) == width - 1 > 1 else cells


def _is_header(
    first: list[str], body: list[list[str]], reading: Reading, known: Collection[str], where: str
) -> bool:
    words = [cell for cell in first if is_word(cell, reading.gaps)]
    if words and 2 * sum(cell in known for cell in first) > min(len(first), len(known)):
        return True
    if not body or len(first) != len(body[0]):
        return len(words) == sum(map(bool, first)) and len(first) > 1
    columns = list(zip(*body, strict=True))
    numeric = [_is_numeric(column, reading) for column in columns]
    above_numbers = [cell for cell, flag in zip(first, numeric, strict=True) if flag and cell]
    numbers = [cell for cell in above_numbers if is_number(cell)]
    names = sum(is_word(cell, reading.gaps) for cell in above_numbers)
    recurs = [
        cell in column
        for cell, column, flag in zip(first, columns, numeric, strict=True)
        if not flag and cell
    ]
    if names:
        verdict = True if names > len(numbers) or _rises(numbers) else None
    elif numbers:
        verdict = _numbers_are_names(numbers, body, bool(recurs) and not any(recurs))
    else:
        verdict = True if not any(recurs) else False if 2 * sum(recurs) > len(recurs) else None
    if verdict is None:
        raise InputError(
            f"Cannot tell whether {where} ({some(map(quoted, first), 6)}) holds column names or "
            "values. Say which with header=True or header=False."
        )
    return verdict


def _numbers_are_names(numbers: list[str], body: list[list[str]], has_name: bool) -> bool | None:
    """pandas names columns 0, 1, 2; spectra and time series name them by rising numbers."""
    rising_rows = sum(_rises([cell for cell in cells if is_number(cell)]) for cells in body)
    if numbers == numbered(len(numbers)) and len(numbers) > 1:
        has_fractions = all(
            any(re.fullmatch(r"-?\d*[.,]\d+.*", cell) for cell in cells[1:-1] or cells)
            for cells in body
        )
        if has_name or has_fractions or (len(numbers) > 4 and not rising_rows):
            return True
        return None if len(numbers) > 2 and not rising_rows else False
    if _rises(numbers) and not rising_rows and (len(numbers) > 7 or has_name):
        return None
    return False


def _is_numeric(column: tuple[str, ...], reading: Reading) -> bool:
    return sum(map(is_number, column)) > sum(is_word(cell, reading.gaps) for cell in column)


def _rises(numbers: list[str]) -> bool:
    try:
        values = [float(number.replace(",", ".")) for number in numbers]
    except ValueError:
        return False
    return len(values) > 1 and all(low < high for low, high in pairwise(values))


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


def _batches(
    table: Table, lines: Iterable[Line], start: int, width: int, kept: slice
) -> Iterator[Batch]:
    remaining = (line for line in _filled(lines) if line[0] >= start)
    has_margins = kept != slice(0, width)
    last: list[Line] = []
    while batch := list(islice(remaining, batch_rows(width))):
        for index, (number, cells) in enumerate(batch):
            if len(cells) != width or has_margins:
                outside = cells[: kept.start] + cells[kept.stop :]
                if len(cells) < kept.stop or any(map(str.strip, outside)):
                    raise _ragged(table.place(number), len(cells), kept.stop)
                batch[index] = number, cells[kept]
        last = (last + batch[-_SAMPLE_LINES:])[-min(_SAMPLE_LINES, batch_rows(width)) :]
        flat = pa.array(list(chain.from_iterable(cells for _, cells in batch)), pa.string())
        by_column = flat.take(np.arange(len(flat)).reshape(len(batch), -1).T.ravel())
        columns = [by_column.slice(low, len(batch)) for low in range(0, len(flat), len(batch))]
        yield Batch(columns, [number for number, _ in batch])
    _refuse_totals(table, last)


def _refuse_totals(table: Table, last: list[Line]) -> None:
    """Under a column of text, the word "Total" would pass for one more class."""
    firsts = [cells[0].strip() for _, cells in last]
    if len(last) > 2 and _TOTAL.fullmatch(firsts[-1]) and firsts.count(firsts[-1]) == 1:
        raise InputError(
            f"The last row, {table.place(last[-1][0])}, starts with {quoted(firsts[-1])} and seems "
            "to sum up the others. Remove it or, if it is data, move it up."
        )


def _ragged(where: str, count: int, width: int) -> InputError:
    return InputError(
        f"Found {counted(count, 'cell')} in {where}, but {width:,} in the rest of the table. "
        "Correct it, or set separator= or skip_rows= if the table was misread."
    )

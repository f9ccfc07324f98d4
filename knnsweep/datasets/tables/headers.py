"""Tell titles, column names and values apart in the first lines of a table."""

import re
from collections.abc import Collection
from itertools import filterfalse, pairwise

from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.notation import is_number, is_word
from knnsweep.datasets.tables.table import numbered
from knnsweep.datasets.wording import quoted, some
from knnsweep.errors import InputError

Line = tuple[int, list[str]]
"""A line's number, as the user would look it up, and its cells."""


def count_titles(sample: list[Line], width: int, reading: Reading) -> int:
    """Titles and comments are lines of text that do not span the table."""
    for count, (_, cells) in enumerate(sample[:-1]):
        filled = [cell for cell in cells if cell]
        if not is_word(filled[0], reading.gaps):
            return count
        if len(cells) != width:
            # A short line that is mostly numbers is a damaged row, and is reported as one.
            is_damaged = len(filled) > 2 and 2 * sum(map(is_number, filled)) > len(filled)
            is_names = _names_columns(as_header(cells, width), width, reading)
            if is_damaged or (
                is_names and not _header_follows(sample[count + 1 :], width, reading)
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


def as_header(cells: list[str], width: int) -> list[str]:
    """Undo numpy's leading "#", and R's omission of a name for the row names."""
    if cells[0] == "#" and len(cells) == width + 1:
        return cells[1:]
    if cells[0].startswith("# "):
        return [cells[0][2:], *cells[1:]]
    return ["", *cells] if len(cells) == width - 1 > 1 else cells


def is_header(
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
    steps = {round(high - low, 9) for low, high in pairwise(_values(numbers))}
    is_no_accident = has_name or len(numbers) > 7 or (len(numbers) > 2 and len(steps) == 1)
    return None if _rises(numbers) and not rising_rows and is_no_accident else False


def _is_numeric(column: tuple[str, ...], reading: Reading) -> bool:
    others = list(filterfalse(is_number, column))
    return len(column) - len(others) > sum(is_word(cell, reading.gaps) for cell in others)


def _rises(numbers: list[str]) -> bool:
    values = _values(numbers)
    return len(values) > 1 and all(low < high for low, high in pairwise(values))


def _values(numbers: list[str]) -> list[float]:
    try:
        return [float(number.replace(",", ".")) for number in numbers]
    except ValueError:
        return []

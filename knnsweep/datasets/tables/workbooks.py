"""Excel and OpenDocument sheets."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.files import open_bytes
from knnsweep.datasets.options import Reading
from knnsweep.datasets.parts import quoted, some
from knnsweep.datasets.tables.grids import Line, table_in_grid
from knnsweep.datasets.tables.table import Table
from knnsweep.errors import InputError


def workbook_table(address: str, reading: Reading, known: Collection[str]) -> Table:
    title = file_name(address)
    with open_bytes(address) as file:
        book = CalamineWorkbook.from_filelike(file, load_merged_cells=False)
        rows = _sheet(book, reading.sheet, title).to_python(skip_empty_area=False)

    def lines() -> Iterator[Line]:
        for number, row in islice(enumerate(rows, 1), reading.skip_rows, None):
            yield number, [_as_text(cell) for cell in row]

    # Numbers are written with a point here, whatever mark the sheet displays.
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        reading = replace(reading, decimal=".")
    return table_in_grid(title, "row", lines, reading, known)


def _sheet(book: CalamineWorkbook, wanted: str | int | None, title: str) -> Any:
    names = book.sheet_names
    if wanted is None:
        filled = [name for name in names if book.get_sheet_by_name(name).height] or names[:1]
        if len(filled) == 1:
            return book.get_sheet_by_name(filled[0])
        problem = f"{title} has {len(filled)} sheets with data"
    else:
        by_position = {
            str(position): names[position] for position in range(-len(names), len(names))
        }
        if (name := wanted if wanted in names else by_position.get(str(wanted))) is not None:
            return book.get_sheet_by_name(str(name))
        problem = f"{title} has no sheet {wanted!r}"
    raise InputError(f"{problem}. Choose one with sheet=: {some(map(quoted, names))}.")


def _as_text(cell: object) -> str:
    """A sheet holds every number as a float, and `str` keeps all of its digits."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

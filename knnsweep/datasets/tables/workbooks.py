"""Excel and OpenDocument sheets."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from python_calamine import CalamineSheet, CalamineWorkbook

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.files import open_bytes
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.grids import Layout, sample_of, table_in_grid
from knnsweep.datasets.tables.headers import Line
from knnsweep.datasets.tables.table import Batch, Table, batch_rows
from knnsweep.datasets.wording import quoted, some
from knnsweep.errors import InputError


def workbook_table(address: str, reading: Reading, known: Collection[str]) -> Table:
    title = file_name(address)
    with open_bytes(address) as file:
        book = CalamineWorkbook.from_filelike(file)
        rows = _sheet(book, reading.sheet, title).to_python(skip_empty_area=False)
    # A number cell has no decimal mark of its own. It takes the one that text cells are read with.
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        reading = replace(reading, decimal=reading.decimal or ".")
    decimal = reading.decimal or "."

    def lines(start: int, stop: int) -> Iterator[Line]:
        for index in range(start, min(stop, len(rows))):
            yield index + 1, [_as_text(cell, decimal) for cell in rows[index]]

    def batches(layout: Layout) -> Iterator[Batch]:
        step = batch_rows(layout.width)
        for start in range(layout.start - 1, len(rows), step):
            yield layout.batch(lines(start, start + step))

    sample = sample_of(lines(reading.skip_rows or 0, len(rows)))
    return table_in_grid(title, "row", sample, batches, reading, known)


def _sheet(book: CalamineWorkbook, wanted: str | int | None, title: str) -> CalamineSheet:
    read = partial(book.get_sheet_by_name, load_merged_cells=False)
    names = book.sheet_names
    if wanted is None:
        filled = [sheet for sheet in map(read, names) if sheet.height] or [read(names[0])]
        if len(filled) == 1:
            return filled[0]
        problem = f"{title} has {len(filled)} sheets with data"
    else:
        by_position = {str(place): names[place] for place in range(-len(names), len(names))}
        if (name := wanted if wanted in names else by_position.get(str(wanted))) is not None:
            return read(str(name))
        problem = f"{title} has no sheet {wanted!r}"
    raise InputError(f"{problem}. Choose one with sheet=: {some(map(quoted, names))}.")


def _as_text(cell: object, decimal: str) -> str:
    """A sheet holds every number as a float, and `str` keeps all of its digits."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)

"""Find the table in a grid of text cells: titles above it, its header, its margins."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.limits import MAX_TABLE_COLUMNS, check_columns
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.headers import Line, as_header, count_titles, is_header
from knnsweep.datasets.tables.notation import decimal_mark, is_number
from knnsweep.datasets.tables.table import Batch, Table, numbered
from knnsweep.datasets.wording import counted, quoted
from knnsweep.errors import InputError

_SAMPLE_LINES = 300
_FEWEST_SAMPLE_LINES = 20
_SAMPLE_CELLS = 50_000
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")


@dataclass
class Layout:
    """The rows begin at line `start` and have `width` cells. Those outside `used` are empty."""

    title: str
    unit: str
    start: int
    width: int
    used: slice

    def batch(self, lines: Iterable[Line]) -> Batch:
        """The lines that are not blank. One with too few or too many cells is refused."""
        places, rows = [], []
        first, stop = self.used.start, self.used.stop
        for place, cells in _filled(lines):
            if len(cells) < stop or any(cells[:first]) or any(cells[stop:]):
                raise _ragged(f"{self.unit} {place} of {self.title}", len(cells), stop)
            places.append(place)
            rows.append(cells[self.used])
        return Batch([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], places)

    def is_filled_by(self, columns: list[pa.Array]) -> bool:
        """Whether `batch` would have no row to drop or refuse, in `width` columns."""
        margins = columns[: self.used.start] + columns[self.used.stop :]
        if any(_is_blank(column).false_count for column in margins):
            return False
        blank_so_far = pa.scalar(True)
        for column in columns[self.used]:
            if not (blank_so_far := pc.and_(blank_so_far, _is_blank(column))).true_count:
                return True
        return False


def sample_of(lines: Iterable[Line]) -> list[Line]:
    """The first lines that are not blank, fewer of them if they are long."""
    sample: list[Line] = []
    size = 0
    for place, cells in _filled(lines):
        check_columns(len(cells), MAX_TABLE_COLUMNS)
        sample.append((place, cells))
        size += len(cells)
        if len(sample) >= (_FEWEST_SAMPLE_LINES if size > _SAMPLE_CELLS else _SAMPLE_LINES):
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
    sample: list[Line],
    batches: Callable[[Layout], Iterator[Batch]],
    reading: Reading,
    known: Collection[str],
) -> Table:
    """`known` holds the column names that the header is expected to have, if any."""
    if not sample:
        raise InputError(f"{title} is empty.")
    width, _ = usual_width(sample)
    skipped = count_titles(sample, width, reading) if reading.skip_rows is None else 0
    (start, first), *rest = sample[skipped:]
    where = f"{unit} {start} of {title}"
    body = [cells for _, cells in rest if len(cells) == width]
    header = as_header(first, width)
    has_header = reading.header
    if has_header is None:
        has_header = is_header(header, body, reading, known, where)
    if has_header:
        if len(header) != width:
            raise _ragged(where, len(first), width)
        # A quoted name may take several lines.
        start = rest[0][0] if rest else start + 1 + "".join(first).count("\n")
    cells = [cell for row in (body if has_header else [first, *body]) for cell in row]
    decimal = reading.decimal or decimal_mark(cells)
    if decimal is None and reading.separator != ",":
        _refuse_unclear_marks(title, cells, ",." if reading.separator == ";" else ",")
    layout = Layout(title, unit, start, width, _within_margins([header, *body]))
    return Table(
        title,
        header[layout.used] if has_header else numbered(layout.used.stop - layout.used.start),
        has_header,
        lambda: _refusing_a_total(batches(layout), layout),
        unit,
        decimal=decimal,
        notes=[f"Skipped {counted(skipped, unit)} above the table in {title}."] if skipped else [],
    )


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    trimmed = ((place, list(map(str.strip, cells))) for place, cells in lines)
    return ((place, cells) for place, cells in trimmed if any(cells))


def _is_blank(column: pa.Array) -> pa.BooleanArray:
    return pc.equal(pc.utf8_trim_whitespace(column), "")


def _within_margins(rows: list[list[str]]) -> slice:
    """The columns between empty ones at either side, such as a trailing separator leaves."""
    used = [position for cells in rows for position, cell in enumerate(cells) if cell]
    return slice(min(used), max(used) + 1)


def _refuse_unclear_marks(title: str, cells: list[str], marks: str) -> None:
    for cell in cells:
        if any(mark in cell for mark in marks) and is_number(cell):
            raise InputError(
                f"In {title}, the mark in {quoted(cell)} may be a decimal mark or may separate "
                "thousands. Name the decimal mark with decimal='.' or decimal=','."
            )


def _refusing_a_total(batches: Iterator[Batch], layout: Layout) -> Iterator[Batch]:
    """Under a column of text, the word "Total" would pass for one more class."""
    openings: list[str] = []
    places: Sequence[int] = ()
    for batch in batches:
        if batch.places:
            latest = batch.columns[0][-_SAMPLE_LINES:].to_pylist()
            openings, places = [*openings, *map(str.strip, latest)][-_SAMPLE_LINES:], batch.places
            yield batch
    if len(openings) > 2 and _TOTAL.fullmatch(word := openings.pop()) and word not in openings:
        raise InputError(
            f"The last row, {layout.unit} {places[-1]} of {layout.title}, starts with "
            f"{quoted(word)} and seems to sum up the others. Remove it or, if it is data, move it "
            "up."
        )


def _ragged(where: str, count: int, width: int) -> InputError:
    return InputError(
        f"Found {counted(count, 'cell')} in {where}, but {width:,} in the rest of the table. "
        "Correct it, or set separator= or skip_rows= if the table was misread."
    )

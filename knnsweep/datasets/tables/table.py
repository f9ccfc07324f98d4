"""What every kind of table looks like once it is open."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral

import pyarrow as pa

from knnsweep.datasets.limits import MAX_TABLE_COLUMNS, PARSED_BYTES, check_columns
from knnsweep.datasets.options import Column
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.notation import tidy
from knnsweep.datasets.wording import quoted, some
from knnsweep.errors import InputError, did_you_mean

_BATCH_CELLS = 2**19


@dataclass
class Batch:
    """Consecutive rows. `places` numbers them as the user would look them up."""

    columns: Sequence[pa.Array]
    places: Sequence[int]


@dataclass
class Table:
    """Columns that can be read, in batches, as often as needed.

    Attributes
    ----------
    title, unit
        For messages: "line 7 of train.csv" has the unit "line".
    names
        Unique. Without a header they are the positions.
    decimal, gaps
        The decimal mark of numbers written as text, where the table shows it, and `load`'s `gaps`.
    parsed_bytes
        How much the first pass may keep, to spare a second.
    usual_target, index
        The position of the target and the names of index columns, where the format says.
    """

    title: str
    names: list[str]
    has_header: bool
    batches: Callable[[], Iterator[Batch]]
    unit: str = "row"
    decimal: str | None = None
    gaps: Sequence[str] | None = None
    parsed_bytes: int = PARSED_BYTES
    usual_target: int | None = None
    index: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_columns(len(self.names), MAX_TABLE_COLUMNS)
        seen: Counter[str] = Counter()
        self.positions: dict[str, int] = {}
        for position, name in enumerate(self.names):
            unique = base = " ".join(tidy(name).split()) or f"Unnamed: {position}"
            while unique in self.positions:
                seen[base] += 1
                unique = f"{base}.{seen[base]}"
            self.positions[unique] = position
        self.names = list(self.positions)

    def read_ahead(self) -> Iterator[Batch]:
        """The batches. A thread reads the next while the caller parses this one."""
        batches, reader = self.batches(), ThreadPoolExecutor(1)
        try:
            coming = reader.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = reader.submit(next, batches, None)
                yield batch
        finally:
            reader.shutdown(wait=False)

    def cells(self, batch: Batch, position: int) -> Cells:
        column = batch.columns[position]
        try:
            return Cells(column, self.decimal, self.gaps)
        except pa.ArrowException:
            raise InputError(
                f"In {self.title}, {self.call(position)} holds {column.type}, "
                "which is neither numbers nor text. Leave it out with ignore=."
            ) from None

    def find(self, name: str) -> int | None:
        """The position of the column with this name, in another letter case if need be."""
        name = " ".join(tidy(name).split())
        if name in self.positions:
            return self.positions[name]
        alike = [it for other, it in self.positions.items() if other.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    def position(self, column: Column, option: str) -> int:
        """A name wins over a position that is written the same way."""
        if isinstance(column, str):
            if (found := self.find(column)) is not None:
                return found
            if re.fullmatch(r"-?[0-9]{1,18}", column):
                column = int(column)
        width = len(self.names)
        if isinstance(column, Integral) and -width <= int(column) < width:
            return int(column) % width
        close = did_you_mean(column, map(str.lower, self.names)) if isinstance(column, str) else ""
        raise InputError(
            f"{option}={column!r} is not a column of {self.title}.{close} {self.list_columns()}"
        )

    def list_columns(self) -> str:
        if self.has_header:
            return f"Its {len(self.names):,} columns are {some(map(quoted, self.names))}."
        return f"It has no header, and its columns are numbered 0 to {len(self.names) - 1}."

    def call(self, position: int) -> str:
        """A column as messages name it."""
        return f"column {self.spell(position)}"

    def spell(self, position: int) -> str:
        """A column as an option would give it."""
        return quoted(self.names[position]) if self.has_header else str(position)

    def place(self, number: int) -> str:
        return f"{self.unit} {number} of {self.title}"


def batch_rows(width: int) -> int:
    # Each column of a batch has a fixed cost, so wide tables take larger batches.
    usual = _BATCH_CELLS // max(1, width)
    return max(32, usual, min(2000, 4 * usual))


def numbered(width: int) -> list[str]:
    return [str(position) for position in range(width)]

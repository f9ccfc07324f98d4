"""The first pass over a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from knnsweep.datasets.progress import row_bar
from knnsweep.datasets.tables.cells import Cells, Text
from knnsweep.datasets.tables.table import Table
from knnsweep.errors import InputError

_BOOKKEEPING_BYTES = 500

Parsed = dict[int, np.ndarray | Text]
"""One batch: the numbers or the text of its columns, by position."""


class Observer(Protocol):
    position: int

    @property
    def is_text(self) -> bool: ...

    def add(self, cells: Cells, places: Sequence[int]) -> None: ...


@dataclass
class Scan:
    """`labels` holds columns of targets or groups whole. `parsed` holds the others, or nothing."""

    labels: dict[int, list[Cells]]
    parsed: list[Parsed] = field(default_factory=list)
    length: int = 0


def scan(
    table: Table, observers: Collection[Observer], labels: Collection[int], progress: bool | None
) -> Scan:
    """Show each observer its column. What is parsed is kept while it is small, to spare a pass."""
    found = Scan({position: [] for position in labels})
    parsed_bytes = 0
    with row_bar(f"Reading {table.title}", None, progress) as bar:
        for batch in table.read_ahead():
            label_cells = {position: table.cells(batch, position) for position in labels}
            for position, cells in label_cells.items():
                found.labels[position].append(cells)
            parsed: Parsed = {}
            for observer in observers:
                position = observer.position
                cells = label_cells.get(position) or table.cells(batch, position)
                observer.add(cells, batch.places)
                if position not in labels and parsed_bytes <= table.parsed_bytes:
                    parsed[position] = cells.text if observer.is_text else cells.numbers
            parsed_bytes += sum(column.nbytes + _BOOKKEEPING_BYTES for column in parsed.values())
            if parsed_bytes <= table.parsed_bytes:
                found.parsed.append(parsed)
            else:
                found.parsed.clear()
            found.length += len(batch.places)
            bar.update(len(batch.places))
    if not found.length:
        raise InputError(f"{table.title} has no rows of data.")
    return found

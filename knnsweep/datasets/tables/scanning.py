"""The first pass over a table."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from knnsweep.datasets.progress import row_bar
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.parsed import ParsedColumns
from knnsweep.datasets.tables.table import Table
from knnsweep.errors import InputError


class Observer(Protocol):
    position: int

    def add(self, cells: Cells, places: Sequence[int]) -> None: ...


def scan(
    table: Table,
    observers: Collection[Observer],
    keep: Iterable[int],
    gaps: Sequence[str] | None,
    progress: bool | None,
    parsed: ParsedColumns | None = None,
) -> tuple[int, dict[int, list[Cells]]]:
    """Show each observer its column. Returns the number of rows, and the columns in `keep`."""
    length = 0
    kept: dict[int, list[Cells]] = {position: [] for position in keep}
    with row_bar(f"Reading {table.title}", None, progress) as bar:
        for batch in table.batches():
            seen = {}
            for observer in observers:
                column = batch.columns[observer.position]
                seen[observer.position] = cells = Cells(column, table.decimal, gaps)
                try:
                    observer.add(cells, batch.places)
                except pa.ArrowException:
                    raise InputError(
                        f"In {table.title}, {table.call(observer.position)} holds {column.type}, "
                        "which is neither numbers nor text. Leave it out with ignore=."
                    ) from None
            if parsed is not None:
                parsed.add(seen, len(batch.columns), batch.places)
            for position, parts in kept.items():
                # A slice would keep the whole batch alive, so take a copy.
                copy = pa.concat_arrays([batch.columns[position]])
                parts.append(Cells(copy, table.decimal, gaps))
            length += len(batch.places)
            bar.update(len(batch.places))
    if not length:
        raise InputError(f"{table.title} has no rows of data.")
    return length, kept


def label_values(columns: list[list[Cells]], as_text: bool) -> np.ndarray:
    """Targets or groups, with None or NaN in the gaps."""
    values = [_column_values(parts, as_text) for parts in columns]
    return values[0] if len(values) == 1 else np.column_stack(values)


def _column_values(parts: list[Cells], as_text: bool) -> np.ndarray:
    if pa.types.is_boolean(parts[0].values.type):
        return np.concatenate([part.values.to_numpy(zero_copy_only=False) for part in parts])
    if not as_text:
        numbers = np.concatenate([part.numbers for part in parts])
        gaps = np.isnan(numbers)
        filled = np.where(gaps, 0, numbers)
        if (filled != np.rint(filled)).any() or np.abs(filled).max() >= 2**63:
            return numbers
        if np.abs(filled).max() < 2**53:
            whole = filled.astype(np.int64)
            return np.where(gaps, np.array(None), whole) if gaps.any() else whole
        # float64 would merge identifiers this long, so they stay as they are written.
    text = pa.chunked_array([part.text for part in parts]).dictionary_encode().combine_chunks()
    words = np.array([*text.dictionary.to_pylist(), None], dtype=object)
    return words[text.indices.fill_null(-1).to_numpy()]

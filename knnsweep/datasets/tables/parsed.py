"""What the first pass parsed, kept while it is small so that the file is read only once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from knnsweep.datasets.limits import PARSED_BYTES
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.encoding import Feature
from knnsweep.datasets.tables.table import Batch, Table

_UNUSED = pa.nulls(0)
_ARRAY_BYTES = 500


class ParsedColumns:
    """Some columns' batches: as numbers where they held no word, and else as text."""

    def __init__(self, positions: Iterable[int]) -> None:
        self.positions = set(positions)
        self.batches: list[Batch] = []
        self.nbytes = 0

    def add(self, columns: Mapping[int, Cells], width: int, places: Sequence[int]) -> None:
        if self.nbytes > PARSED_BYTES:
            return
        kept = [_UNUSED] * width
        for position in self.positions:
            cells = columns[position]
            kept[position] = cells.text if cells.words.any() else pa.array(cells.numbers)
            self.nbytes += kept[position].nbytes + _ARRAY_BYTES
        self.batches.append(Batch(kept, range(len(places))))
        if self.nbytes > PARSED_BYTES:
            self.batches.clear()

    def in_place_of(self, table: Table, positions: list[int], features: list[Feature]) -> Table:
        """A table of what was kept, or `table` unless every feature was kept in its own form."""
        is_text = ["categories" in feature or "boolean" in feature for feature in features]
        fits = all(
            pa.types.is_string(batch.columns[position].type) == as_text
            for batch in self.batches
            for position, as_text in zip(positions, is_text, strict=True)
        )
        return replace(table, batches=self.batches.__iter__) if self.batches and fits else table

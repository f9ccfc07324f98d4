"""Targets and groups from the columns of a table."""

import re

import numpy as np
import pyarrow as pa

from knnsweep.datasets.labels import ReadLabels
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.profiles import Profile
from knnsweep.datasets.tables.scanning import scan
from knnsweep.datasets.tables.table import Table
from knnsweep.datasets.wording import quoted
from knnsweep.errors import InputError


def column_labels(
    table: Table, columns: dict[int, list[Cells]], as_text: bool, way_out: str
) -> ReadLabels:
    """The values of the columns at these positions, with None or NaN in the gaps."""
    values = [_values(parts, as_text) for parts in columns.values()]
    if len(values) > 1:
        return ReadLabels(np.column_stack(values))
    ((position, parts),) = columns.items()
    is_text = as_text or (values[0].dtype == object and str in map(type, values[0]))
    if is_text or not (pair := _one_number_in_two_ways(parts)):
        return ReadLabels(values[0])
    problem = f"In {table.title}, {table.call(position)} has {pair}, which are the same number."
    return ReadLabels(values[0], f"{problem} {way_out}")


def as_categorical(column: str) -> str:
    """The way out of merged labels, given the training column as an option would name it."""
    return f"Load it with categorical={column} to keep them apart, or write them alike."


def file_labels(table: Table, as_text: bool) -> ReadLabels:
    """The values of a table that holds nothing else."""
    if len(table.names) != 1:
        raise InputError(
            f"A file of labels needs one column. {table.title} has {len(table.names)}."
        )
    profile = Profile(table, 0, is_categorical=as_text)
    columns = scan(table, [profile], [0], progress=False).labels
    profile.check()
    way_out = "Write them alike, or start every label with a letter."
    return column_labels(table, columns, profile.is_text, way_out)


def _values(parts: list[Cells], as_text: bool) -> np.ndarray:
    if pa.types.is_boolean(parts[0].values.type):
        return np.concatenate([part.values.to_numpy(zero_copy_only=False) for part in parts])
    if not as_text:
        numbers = np.concatenate([part.numbers for part in parts], dtype=np.float64)
        gaps = np.isnan(numbers)
        filled = np.where(gaps, 0, numbers)
        if (filled != np.rint(filled)).any() or (largest := np.abs(filled).max()) >= 2**63:
            return numbers
        if largest < 2**53:
            whole = filled.astype(np.int64)
            return np.where(gaps, np.array(None), whole) if gaps.any() else whole
        # float64 would merge identifiers this long, so they stay as they are written.
    return np.concatenate([part.text.for_each_cell(part.text.spellings) for part in parts])


def _one_number_in_two_ways(parts: list[Cells]) -> str:
    """Names two labels such as 01 and 1, if there are any. 1, +1 and 1.0 are one label."""
    if pa.types.is_floating(kind := parts[0].values.type) or pa.types.is_signed_integer(kind):
        return ""
    decimal = parts[0].decimal
    written = pa.chunked_array(part.values.cast(pa.string()) for part in parts).unique()
    numbers = Cells(written, decimal, parts[0].gaps).numbers
    ordered = np.sort(numbers)
    shared = np.flatnonzero(np.isin(numbers, ordered[1:][ordered[1:] == ordered[:-1]]))
    harmless = re.compile(rf"^\+|{re.escape(decimal or '.')}0*$")
    first_seen: dict[float, tuple[str, str]] = {}
    for number, cell in zip(numbers[shared], written.take(shared).to_pylist(), strict=True):
        label = cell.strip()
        plain = re.sub("^-0$", "0", harmless.sub("", label))
        first_label, first_plain = first_seen.setdefault(number, (label, plain))
        if plain != first_plain:
            return f"{quoted(first_label)} and {quoted(label)}"
    return ""

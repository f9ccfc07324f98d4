"""Labels that are written differently but are one number, such as 01 and 1."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.table import Table
from knnsweep.datasets.wording import quoted
from knnsweep.errors import InputError


def merged_labels(table: Table, position: int, parts: list[Cells], values: np.ndarray) -> str:
    """Names two labels that became one in `values`, if any did. 1, +1 and 1.0 are one label."""
    is_text = values.dtype.kind == "O" and any(isinstance(value, str) for value in values)
    if is_text or parts[0].values.type not in (pa.string(), pa.large_string()):
        return ""
    written = pa.chunked_array([part.text for part in parts]).unique().drop_null()
    numbers = Cells(written, table.decimal, parts[0].gaps).numbers
    order = np.argsort(numbers, kind="stable")
    plain = pc.replace_substring_regex(written, rf"^\+|{re.escape(table.decimal or '.')}0*$", "")
    plain = pc.replace_substring_regex(plain, "^-0$", "0").take(order)
    differ = pc.not_equal(plain[:-1], plain[1:]).to_numpy(zero_copy_only=False)
    clashes = np.flatnonzero(differ & (numbers[order[:-1]] == numbers[order[1:]]))
    if not len(clashes):
        return ""
    pair = " and ".join(map(quoted, written.take(order[clashes[0] :][:2]).to_pylist()))
    return f"In {table.title}, {table.call(position)} has {pair}, which are the same number."


def with_way_out(merged: str, column: str) -> str:
    return f"{merged} Load it with categorical={column} to keep them apart, or write them alike."


def looks_like_classes(values: np.ndarray) -> bool:
    """One column of whole numbers. Among measurements, 1.10 beside 1.1 is no fault."""
    return values.ndim == 1 and values.dtype.kind != "f"


def refuse_merged(table: Table, position: int, parts: list[Cells], values: np.ndarray) -> None:
    if merged := merged_labels(table, position, parts, values):
        raise InputError(with_way_out(merged, table.spell(position)))

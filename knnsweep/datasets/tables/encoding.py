"""The second pass: columns become features."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.rows import Rows, StreamedRows
from knnsweep.datasets.tables.cells import Text
from knnsweep.datasets.tables.scanning import Parsed, Scan
from knnsweep.datasets.tables.table import Table

Feature = dict[str, Any]
"""{"name": ...} for numbers; with "boolean": True, or with "categories": [...], for text."""


def is_text(feature: Feature) -> bool:
    return "categories" in feature or "boolean" in feature


def feature_names(features: Iterable[Feature]) -> tuple[str, ...]:
    names: list[str] = []
    for feature in features:
        if "categories" in feature:
            names += [f"{feature['name']}={category}" for category in feature["categories"]]
        else:
            names.append(feature["name"])
    return tuple(names)


def encoded_rows(table: Table, scan: Scan, features: dict[int, Feature], dtype: np.dtype) -> Rows:
    """`features` are keyed by the position of their column."""
    starts = [0, *accumulate(len(feature_names([feature])) for feature in features.values())]
    # One-hot encoding can make a batch a thousand times wider.
    step = max(1, 8 * BLOCK_BYTES // (max(1, starts[-1]) * dtype.itemsize))
    # A column that showed its first word late began as numbers, and must be read again.
    kept = scan.parsed if scan.parsed and _fits(scan.parsed[0], features) else []

    def stream() -> Iterator[np.ndarray]:
        for parsed in kept or _parsed_again(table, features):
            columns = [parsed[position] for position in features]
            for low in range(0, len(columns[0]), step):
                block = np.empty((starts[-1], min(step, len(columns[0]) - low)), dtype)
                spans = pairwise(starts)
                for column, feature, span in zip(columns, features.values(), spans, strict=True):
                    _encode(column[low : low + step], feature, block[slice(*span)])
                yield block.T

    return StreamedRows((scan.length, starts[-1]), dtype, stream)


def _fits(parsed: Parsed, features: dict[int, Feature]) -> bool:
    return all(isinstance(parsed[it], Text) == is_text(feature) for it, feature in features.items())


def _parsed_again(table: Table, features: dict[int, Feature]) -> Iterator[Parsed]:
    for batch in table.read_ahead():
        parsed: Parsed = {}
        for position, feature in features.items():
            cells = table.cells(batch, position)
            parsed[position] = cells.text if is_text(feature) else cells.numbers
        yield parsed


def _encode(column: np.ndarray | Text, feature: Feature, out: np.ndarray) -> None:
    """Fill `out`, which has a row for each feature that the column becomes."""
    if not isinstance(column, Text):
        out[:] = column
    elif "boolean" in feature:
        out[:] = column.truths
    else:
        out[:] = column.codes(feature["categories"]) == np.arange(len(out))[:, None]
        out[:, column.gaps] = np.nan

"""The second pass: columns become features."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.rows import Rows, StreamedRows
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.table import Table

# {"name": ...} for numbers; with "boolean": True, or with "categories": [...], for text.
Feature = dict[str, Any]


def feature_names(features: list[Feature]) -> tuple[str, ...]:
    names: list[str] = []
    for feature in features:
        if "categories" in feature:
            names += [f"{feature['name']}={category}" for category in feature["categories"]]
        else:
            names.append(feature["name"])
    return tuple(names)


def encoded_rows(
    table: Table,
    positions: list[int],
    features: list[Feature],
    gaps: Sequence[str] | None,
    length: int,
    dtype: np.dtype,
) -> Rows:
    starts = [0, *accumulate(len(feature_names([feature])) for feature in features)]
    # One-hot encoding can make a batch a thousand times wider.
    step = max(1, 8 * BLOCK_BYTES // (max(1, starts[-1]) * dtype.itemsize))

    def stream() -> Iterator[np.ndarray]:
        for batch in table.batches():
            for low in range(0, len(batch.places), step):
                block = np.empty((starts[-1], min(step, len(batch.places) - low)), dtype)
                for index, (position, feature) in enumerate(zip(positions, features, strict=True)):
                    cells = Cells(batch.columns[position].slice(low, step), table.decimal, gaps)
                    block[starts[index] : starts[index + 1]] = _encode(cells, feature)
                yield block.T

    return StreamedRows((length, starts[-1]), dtype, stream)


def _encode(cells: Cells, feature: Feature) -> np.ndarray:
    if "boolean" in feature:
        return cells.truths
    if "categories" not in feature:
        return cells.numbers
    codes = cells.codes(feature["categories"])
    is_category = codes == np.arange(len(feature["categories"]))[:, None]
    return np.where(codes == Cells.GAP, np.nan, is_category)

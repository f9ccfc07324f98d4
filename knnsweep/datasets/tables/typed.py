"""Tables whose columns already have types: DataFrames, arrays, Parquet and ARFF."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.addresses import file_name
from knnsweep.datasets.files import open_bytes, open_text
from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.options import Reading
from knnsweep.datasets.tables.table import Batch, Table, batch_rows, numbered
from knnsweep.datasets.wording import quoted
from knnsweep.errors import InputError


def frame_table(frame: Any, title: str) -> Table:
    """A pandas DataFrame. Its index is not a column."""
    names: list[str] = []
    columns: list[pa.Array] = []
    for name, values in frame.items():
        column = _arrow(values)
        length = _list_length(column)
        names += _spread_names(str(name), length)
        columns += _spread(column, str(name), length)
    has_header = list(frame.columns) != list(range(len(names)))
    return _in_memory(title, names, has_header, columns, first=0, unit="position")


def arrays_table(arrays: Mapping[str, Any], title: str) -> Table:
    """One-dimensional arrays of one length, as columns."""
    length = next(iter(arrays.values())).shape[0]

    def batches() -> Iterator[Batch]:
        for rows in _ranges(length, len(arrays)):
            part = slice(rows.start, rows.stop)
            yield Batch([_arrow(np.ravel(array[part])) for array in arrays.values()], rows)

    return Table(title, list(arrays), True, batches, "position")


def matrix_table(matrix: Any, title: str) -> Table:
    """A two-dimensional array with the target among its columns."""
    length, width = matrix.shape

    def batches() -> Iterator[Batch]:
        for rows in _ranges(length, width):
            block = np.asarray(matrix[rows.start : rows.stop])
            yield Batch([_arrow(column) for column in block.T], rows)

    return Table(title, numbered(width), False, batches, "position")


def arff_table(address: str, reading: Reading) -> Table:
    import arff

    with open_text(address, reading) as file:
        # Weka allows fractions under the type "integer", and liac-arff would cut them off.
        integer = re.compile(r"^(\s*@attribute\s.*\s)integer\s*$", re.IGNORECASE)
        document = arff.load(integer.sub(r"\1numeric", line) for line in file)
    columns = []
    for position, (_, kind) in enumerate(document["attributes"]):
        column = pa.array([row[position] for row in document["data"]])
        is_nominal = isinstance(kind, list)
        columns.append(column.cast(pa.string()).dictionary_encode() if is_nominal else column)
    names = [name for name, _ in document["attributes"]]
    table = _in_memory(file_name(address), names, True, columns, first=1, unit="row")
    table.usual_target = len(names) - 1
    return table


def parquet_table(address: str) -> Table:
    with open_bytes(address) as file:
        parquet = _parquet(file)
        schema = parquet.schema_arrow
        if not parquet.metadata.num_rows:
            raise InputError(f"{file_name(address)} has no rows.")
        nested = [column.name for column in schema if pa.types.is_nested(column.type)]
        first = next(parquet.iter_batches(batch_size=1, columns=nested))
    # pandas stores its index last. Put it first, so that position -1 is the last real column.
    stored_index = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored_index if isinstance(name, str)]
    order = [name for name in index if not name.startswith("__index_level_")]
    order += [name for name in schema.names if name not in index]
    lengths = dict.fromkeys(order) | {
        name: _list_length(first[name]) for name in nested if name in order
    }
    names = [it for name, length in lengths.items() for it in _spread_names(name, length)]

    def batches() -> Iterator[Batch]:
        with open_bytes(address) as file:
            start = 1
            for batch in _parquet(file).iter_batches(batch_rows(len(names)), use_threads=False):
                parts = (_spread(batch[name], name, length) for name, length in lengths.items())
                yield Batch([it for part in parts for it in part], range(start, start + len(batch)))
                start += len(batch)

    return Table(file_name(address), names, names != numbered(len(names)), batches, index=index)


def _parquet(file: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    # Unbuffered, each column of a row group is read whole, and a group may be the whole file.
    return ParquetFile(file, pre_buffer=False, buffer_size=BLOCK_BYTES // 64)


def _list_length(column: pa.Array) -> int | None:
    """A column of equally long lists, such as embeddings, becomes one column for each place."""
    is_list = isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
    if is_list and len(column) and pa.types.is_primitive(column.type.value_type):
        return len(column[0].as_py() or ()) or None
    return None


def _spread_names(name: str, length: int | None) -> list[str]:
    return [name] if length is None else [f"{name}[{place}]" for place in range(length)]


def _spread(column: pa.Array, name: str, length: int | None) -> list[pa.Array]:
    if length is None:
        return [column]
    if pc.any(pc.not_equal(pc.list_value_length(column), length)).as_py():
        raise InputError(
            f"The lists in column {quoted(name)} are not all {length} long. Pad them to one length."
        )
    # `flatten` skips a list that is missing, and each of its places is a gap.
    is_missing = column.is_null().to_numpy(zero_copy_only=False)
    indices = (np.cumsum(~is_missing) - 1) * length + np.arange(length)[:, None]
    by_place = column.flatten().take(pa.array(indices.ravel(), mask=np.tile(is_missing, length)))
    return [by_place.slice(place * len(column), len(column)) for place in range(length)]


def _in_memory(
    title: str, names: list[str], has_header: bool, columns: list[pa.Array], first: int, unit: str
) -> Table:
    def batches() -> Iterator[Batch]:
        # Slices of typed columns cost nothing, so these batches can be long.
        for rows in _ranges(len(columns[0]) if columns else 0, len(columns) // 8):
            part = [column.slice(rows.start, len(rows)) for column in columns]
            yield Batch(part, range(rows.start + first, rows.stop + first))

    return Table(title, names, has_header, batches, unit)


def _ranges(length: int, width: int) -> Iterator[range]:
    step = batch_rows(width)
    return (range(start, min(start + step, length)) for start in range(0, length, step))


def _arrow(values: Any) -> pa.Array:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind == "c":
        raise InputError(f"Features must be real numbers, not {values.dtype}.")
    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(values, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.ExtensionType):
            return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    import pandas as pd

    # Mixed objects, periods and intervals are read the way a text file's cells are.
    return pa.array([None if pd.isna(it) is True else str(it) for it in values], pa.string())

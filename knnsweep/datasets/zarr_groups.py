"""Open zarr stores, whoever wrote them."""

import re
from math import ceil, prod
from typing import Any

import numpy as np
import zarr

from knnsweep.datasets.addresses import file_name, file_system, is_url, is_web_address, public
from knnsweep.datasets.array_files import ONLY_ARRAY, Arrays
from knnsweep.datasets.files import reporting
from knnsweep.datasets.wording import quoted, some
from knnsweep.datasets.zarr_rows import refuse_pickles
from knnsweep.errors import InputError

_CHUNK_NAME = re.compile(r"c|(c\.)?\d+(\.\d+)*")


def zarr_store(address: str) -> Any:
    if not is_url(address):
        return address
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper

    # The asynchronous file system that zarr would make never closes its connections, and
    # complains about them when Python exits.
    fs, path = file_system(address)
    return zarr.storage.FsspecStore(AsyncFileSystemWrapper(fs, asynchronous=True), path=path)


def open_zarr(address: str) -> zarr.Group | zarr.Array:
    with reporting(address):
        try:
            return zarr.open(zarr_store(address), mode="r")
        except (FileNotFoundError, zarr.errors.NodeNotFoundError):
            raise InputError(
                f"{public(address)} is not a zarr store. If it is a folder of files, name one."
            ) from None


def zarr_arrays(address: str) -> tuple[Arrays, list[str]]:
    """The arrays of a store that another tool wrote, by name, and notes on them."""
    root = open_zarr(address)
    if {"splits", "knnsweep_version"} <= set(root.attrs):
        raise InputError(
            "This store holds a sweep's result, not data. Read it with open_results or "
            "`knnsweep summary`; to resume it, sweep the same data with it as the store."
        )
    with reporting(address):
        nodes = [(ONLY_ARRAY, root)] if isinstance(root, zarr.Array) else root.members(None)
        stored = {name: node for name, node in nodes if isinstance(node, zarr.Array)}
        for array in stored.values():
            refuse_pickles(array)
        arrays: Arrays = dict(stored)
        if isinstance(root, zarr.Group):
            # xarray must read the metadata that was just checked.
            consolidated = root.metadata.consolidated_metadata is not None
            for group in {
                name.rpartition("/")[0] for name in stored if dimensions_of(stored[name])
            }:
                arrays |= _decoded(address, group, consolidated, stored)
        return arrays, absent_chunk_notes(address, stored)


def dimensions_of(array: Any) -> tuple[str, ...]:
    """The names that xarray gave to an array's dimensions, if it did."""
    names = getattr(getattr(array, "metadata", None), "dimension_names", None)
    names = names or getattr(array, "attrs", {}).get("_ARRAY_DIMENSIONS")
    return tuple(names or getattr(array, "dims", ()))


def absent_chunk_notes(address: str, arrays: dict[str, zarr.Array]) -> list[str]:
    """Writers leave out chunks that hold only the fill value, even where none is declared.

    So an absent chunk cannot be refused, though an unfinished copy looks just the same.
    """
    if is_web_address(address):
        return []
    counts = [
        f"{absent:,} of {count_chunks(array):,} in {quoted(name)} (read as {array.fill_value or 0})"
        for name, array in arrays.items()
        if array.shape and (absent := count_chunks(array) - count_stored_chunks(address, array)) > 0
    ]
    note = (
        f"{file_name(address)} lacks chunks: {some(counts)}. zarr leaves out chunks of that one "
        "value. If yours had others, write or copy the store again."
    )
    return [note] if counts else []


def count_chunks(array: zarr.Array) -> int:
    """A shard counts as one, since it is one file."""
    sizes = zip(array.shape, array.shards or array.chunks, strict=True)
    return prod(ceil(size / step) for size, step in sizes)


def count_stored_chunks(address: str, array: zarr.Array) -> int:
    fs, root = file_system(address)
    files = fs.find(f"{root}/{array.path}")
    return sum(bool(_CHUNK_NAME.fullmatch(file.rpartition("/")[2])) for file in files)


def _decoded(address: str, group: str, consolidated: bool, stored: Arrays) -> Arrays:
    """The variables whose stored values are not their real ones: packed, masked or dates."""
    import xarray as xr

    dataset = xr.open_zarr(zarr_store(address), group=group or None, consolidated=consolidated)
    decoded = {}
    for name, variable in dataset.variables.items():
        path = f"{group}/{name}".lstrip("/")
        marks = [variable.encoding.get(key) for key in ("_FillValue", "missing_value")]
        is_masked = any(mark is not None and np.any(mark == mark) for mark in marks)
        is_packed = bool({"scale_factor", "add_offset"} & set(variable.encoding))
        if is_masked or is_packed or variable.dtype != stored[path].dtype:
            decoded[path] = xr.DataArray(variable)
    return decoded

"""Data stores: zarr groups that xarray can open. `data/README.md` gives the layout."""

import json
import os
from collections.abc import Iterable
from functools import partial
from glob import has_magic
from typing import Any
from uuid import uuid4

import numpy as np
import zarr

from knnsweep.datasets.addresses import (
    Address,
    absolute,
    file_system,
    is_url,
    is_web_address,
    public,
)
from knnsweep.datasets.data import Data
from knnsweep.datasets.files import reporting
from knnsweep.datasets.labels import Labels, as_labels
from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.progress import row_bar
from knnsweep.datasets.wording import reason
from knnsweep.datasets.zarr_groups import (
    absent_chunk_notes,
    count_stored_chunks,
    open_zarr,
    zarr_store,
)
from knnsweep.datasets.zarr_rows import ZarrRows, refuse_pickles
from knnsweep.errors import InputError, KnnsweepError

FORMAT_VERSION = 1
_MARK = {"knnsweep": "data", "format_version": FORMAT_VERSION}
_MEMBERS = {"X", "y", "X_test", "y_test", "groups", ".zattrs", ".zgroup", ".zmetadata"}
_COMPRESSOR: dict[str, Any] = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 0}


def is_data_store(node: zarr.Group | zarr.Array) -> bool:
    return node.attrs.get("knnsweep") == "data"


def read_store(group: Any, address: str) -> Data:
    """Open a data store. This reads metadata only."""
    attrs = group.attrs.asdict()
    if attrs["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{public(address)} has format version {attrs['format_version']}, and this knnsweep "
            f"reads version {FORMAT_VERSION}. Upgrade knnsweep."
        )
    if "description" not in attrs:
        raise InputError(f"Writing {public(address)} was interrupted. Import the data again.")
    with reporting(address):
        described = json.loads(attrs["description"])
        arrays = {name: group[name] for name in described.pop("arrays")}
        # Another tool that rewrites an array gives it a fill value, and may leave out chunks.
        rewritten = {name: it for name, it in arrays.items() if it.fill_value is not None}
        described["notes"] += absent_chunk_notes(address, rewritten)
        for name, array in arrays.items():
            if name not in rewritten:
                _refuse_absent_chunks(address, array)
    fields: dict[str, Any] = {
        key: tuple(it) if isinstance(it, list) else it for key, it in described.items()
    }

    def labels(name: str) -> Labels | None:
        return partial(_read_labels, arrays[name], name) if name in arrays else None

    return Data(
        train=ZarrRows(arrays["X"]),
        labels=labels("y"),
        test=ZarrRows(arrays["X_test"]) if "X_test" in arrays else None,
        test_labels=labels("y_test"),
        group_labels=labels("groups"),
        source={"source": public(address)},
        **fields,
    )


def _refuse_absent_chunks(address: str, array: zarr.Array) -> None:
    """zarr reads an absent chunk as zeros, so a copy that stopped part-way would pass for data."""
    if is_web_address(address):
        fs, root = file_system(address)
        keys = map(array.metadata.encode_chunk_key, np.ndindex(array.cdata_shape))
        try:
            fs.sizes([f"{root}/{array.path}/{key}" for key in keys])
            return
        except FileNotFoundError:
            absent = "some"
    elif (count := array.nchunks - count_stored_chunks(address, array)) > 0:
        absent = f"{count:,}"
    else:
        return
    raise InputError(
        f"{public(address)} lacks {absent} of the {array.nchunks:,} chunks of {array.path}. "
        "Delete it, and copy or import the data again."
    )


def _read_labels(array: zarr.Array, name: str) -> np.ndarray:
    refuse_pickles(array)
    with reporting(str(array.store_path)):
        values = array[...]
    return as_labels(values, name, array.shape[0])


def write_store(data: Data, path: Address, progress: bool | None) -> Data:
    """Write `data`, and return it as stored. A failure leaves an earlier store as it was."""
    address = absolute(path)
    address = address if is_url(address) else os.path.realpath(address)
    fs, target = file_system(address)
    try:
        # The old store may be what `data` reads from, so it stays until the new one is whole.
        suffix = f".{uuid4().hex[:8]}.partial" if check_destination(address) else ""
        try:
            _write_group(data, address + suffix, progress)
        except BaseException:
            if fs.exists(target + suffix):
                fs.rm(target + suffix, recursive=True)
            raise
        if suffix:
            _replace(fs, target, target + suffix, is_url(address))
    except OSError as error:
        raise KnnsweepError(f"Cannot write {public(address)}: {reason(error)}.") from None
    return read_store(open_zarr(address), address)


def _replace(fs: Any, old: str, new: str, is_remote: bool) -> None:
    fs.rm(old, recursive=True)
    if not is_remote:
        fs.mv(new, old)
        return
    # An object store cannot rename. The attributes go last, since they say that a store is whole.
    files = fs.find(new)
    attributes = [f"{new}/.zattrs", f"{new}/.zmetadata"]
    for some in ([file for file in files if file not in attributes], attributes):
        fs.copy(some, [old + file.removeprefix(new) for file in some])
    fs.rm(new, recursive=True)


def check_destination(path: Address) -> bool:
    """Whether a data store is there to be replaced. Anything else that is there is refused."""
    address = absolute(path)
    fs, target = file_system(address)
    if is_url(address) and has_magic(target):
        raise InputError(
            f"{public(address)} has *, ? or [ in it, which fsspec takes as wildcards. "
            "Choose another path."
        )
    with reporting(address):
        if not fs.exists(target):
            return False
    if fs.isdir(target):
        names = {entry.rstrip("/").rpartition("/")[2] for entry in fs.ls(target, detail=False)}
        if not names:
            return False
        if ".zattrs" in names and names <= _MEMBERS and is_data_store(open_zarr(address)):
            return True
    raise InputError(
        f"{public(address)} holds something other than a knnsweep data store, so it was left "
        "alone. Choose another path."
    )


def _write_group(data: Data, address: str, progress: bool | None) -> None:
    group = zarr.create_group(zarr_store(address), zarr_format=2, attributes=_MARK)
    features = {"X": data.train, "X_test": data.test}
    with row_bar("Writing", len(data.train) + len(data.test or ()), progress) as bar:
        for name, rows in features.items():
            if rows is not None:
                _fill(_create(group, name, rows, "feature"), rows.blocks(), bar)
    labels = {"y": data.labels, "y_test": data.test_labels, "groups": data.group_labels}
    for name, values in labels.items():
        if values is not None:
            _create(group, name, values, "target")[...] = values
    fields = ("image_shape", "feature_names", "from_table", "encoding", "notes")
    described = {field: getattr(data, field) for field in fields}
    described["arrays"] = [name for name, it in (features | labels).items() if it is not None]
    # Written last, this also says that the store is whole.
    group.attrs["description"] = json.dumps(described)
    zarr.consolidate_metadata(group.store, zarr_format=2)


def _create(group: zarr.Group, name: str, like: Any, columns: str) -> zarr.Array:
    rows = max(1, BLOCK_BYTES * like.shape[0] // like.nbytes)
    dimensions = ["test_row" if name.endswith("_test") else "row", columns][: len(like.shape)]
    return group.create_array(
        name,
        shape=like.shape,
        dtype=like.dtype,
        chunks=(min(rows, like.shape[0]), *like.shape[1:]),
        compressors=_COMPRESSOR,
        # xarray would show every value that equals a fill value as NaN.
        fill_value=None,
        config={"write_empty_chunks": True},
        attributes={"_ARRAY_DIMENSIONS": dimensions},
    )


def _fill(array: zarr.Array, blocks: Iterable[np.ndarray], bar: Any) -> None:
    """Write whole chunks only, since zarr reads and rewrites a chunk for each part of it."""
    start, waiting = 0, np.empty((0, array.shape[1]), array.dtype)
    for block in blocks:
        waiting = np.concatenate([waiting, block]) if len(waiting) else block
        is_last = start + len(waiting) == array.shape[0]
        ready = len(waiting) if is_last else len(waiting) - len(waiting) % array.chunks[0]
        if ready:
            array[start : start + ready] = waiting[:ready]
        start, waiting = start + ready, waiting[ready:]
        bar.update(len(block))

"""Everything in a store as one Dataset, and its copy at the store's root for plain xarray."""

import re
from dataclasses import replace
from typing import Any

import xarray as xr
from zarr.storage import MemoryStore

from knnsweep.planning.cells import Cells
from knnsweep.results.dataset import build_dataset
from knnsweep.results.folder import OWN, Folder, StoreError
from knnsweep.results.gathering import Gathered
from knnsweep.results.lease import Lease, leased
from knnsweep.results.measures import Measures
from knnsweep.results.requests import read_requests, spanning

MANIFEST = f"{OWN}/view.txt"
"""The view's files, listed before they are written, so that no other file is ever removed."""
_VIEW_KEY = re.compile(r"(\w+/)?(\.z[a-z]+|\d+(\.\d+)*)")
_ROOT_METADATA = (".zgroup", ".zmetadata")
"""The files without which no reader opens the view."""
_MOST_ATTEMPTS = 3


def stored_dataset(folder: Folder, identity: str) -> xr.Dataset:
    """Built from the parts, so it is never out of date."""
    damaged: list[str] = []
    requests = read_requests(folder, identity, damaged)
    if not requests:
        raise StoreError(f"{folder.shown} holds no result yet. Run the sweep again to fill it.")
    span, n_left_out = spanning(requests)
    cells = Cells(span.grid, span.problem)
    gathered = Gathered(folder, identity, cells)

    notes = list(span.provenance.notes)
    if n_left_out:
        notes.append(
            f"The store also holds {n_left_out} earlier sweep(s) that cannot share a grid with "
            "these cells. Run one again on this store to get its saved result."
        )
    if n_damaged := len(damaged) + len(gathered.damaged):
        notes.append(f"{n_damaged} damaged file(s) of the store were skipped. Run the sweep again.")
    measures = Measures(cells, gathered.totals, gathered.known, gathered.done)
    dataset = build_dataset(measures, replace(span.provenance, notes=tuple(notes)))
    if len(requests) - n_left_out > 1 and (dataset["status"].values == "missing").any():
        dataset.attrs["notes"].append(
            "This grid spans several sweeps, so a cell that none of them asked for is missing."
        )
    return dataset


def refresh_view(folder: Folder, identity: str, wait: bool) -> None:
    """Rebuild the view. Without ``wait``, leave it to any other run that is doing so."""
    for attempt in range(_MOST_ATTEMPTS):
        # A lapsed lease leaves the view broken, so a later attempt waits and rewrites all of it.
        intact = attempt == 0
        with leased(folder, wait or not intact) as lease:
            if lease is None or _publish(folder, stored_dataset(folder, identity), lease, intact):
                return
    raise StoreError(
        f"{folder.shown} answers too slowly to rebuild its arrays. The result is saved, and "
        "open_results reads it."
    )


def _publish(folder: Folder, dataset: xr.Dataset, lease: Lease, intact: bool) -> bool:
    """False if the lease lapsed, in which case another run's files may be mixed with these."""
    files = _as_zarr(dataset)
    labels = [key for key in files if key.partition("/")[0] in dataset.coords]
    same_labels = intact and all(folder.read(key) == files[key] for key in [".zmetadata", *labels])
    if same_labels:
        # Readers can stay, since each chunk is replaced whole by one of the same cells.
        keys = [key for key in files if key not in labels and ".z" not in key]
    else:
        _clear(folder, files)
        keys = list(files)
    # A reader that finds "done" then finds the score too.
    for key in sorted(
        keys, key=lambda key: (key in _ROOT_METADATA, key.startswith("status/"), key)
    ):
        if not lease.held:
            break
        folder.write(key, files[key])
    if not lease.held:
        folder.remove(_ROOT_METADATA)
    return lease.held


def _clear(folder: Folder, files: dict[str, bytes]) -> None:
    """Make way for ``files``. A chunk of one grid must not be read under another's labels."""
    folder.remove(_ROOT_METADATA)
    listed = (folder.read(MANIFEST) or b"").decode(errors="replace").split()
    stale = [key for key in listed if key not in files and _VIEW_KEY.fullmatch(key)]
    folder.remove(stale)
    for array in {key.partition("/")[0] for key in stale}:
        folder.remove_if_empty(array)
    folder.write(MANIFEST, "\n".join(files).encode())


def _as_zarr(dataset: xr.Dataset) -> dict[str, bytes]:
    """Format 2, whose consolidated metadata opens without a warning."""
    buffers: dict[str, Any] = {}
    dataset.to_zarr(MemoryStore(buffers), zarr_format=2, consolidated=True, write_empty_chunks=True)
    files = {key: buffer.to_bytes() for key, buffer in buffers.items()}
    # A reader that lists the store warns of any folder that is not a group.
    return files | {f"{OWN}/.zgroup": files[".zgroup"]}

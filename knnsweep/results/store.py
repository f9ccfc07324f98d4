"""Result stores: checking a path, recording a sweep, and opening what was saved."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import xarray as xr

from knnsweep.datasets.addresses import Address
from knnsweep.errors import InputError
from knnsweep.planning.cells import Cells
from knnsweep.results.folder import Folder, StoreError
from knnsweep.results.identity import check_ours, claim_store, digest, identity_of, read_identity
from knnsweep.results.ledger import Ledger
from knnsweep.results.provenance import Provenance
from knnsweep.results.requests import write_request
from knnsweep.results.saving import SavingLedger
from knnsweep.results.view import refresh_view, stored_dataset


def check_target(store: Address) -> None:
    """Refuse a path that is neither free nor a result store. Nothing is written."""
    check_ours(Folder(store))


@contextmanager
def recording(store: Address, cells: Cells, provenance: Provenance) -> Iterator[Ledger]:
    """A ledger that holds what ``store`` covers, and is saved as it grows and on any exit."""
    folder = Folder(store)
    identity = digest(claim_store(folder, identity_of(cells.problem.options, provenance)))
    write_request(folder, identity, cells, provenance)
    ledger = SavingLedger(folder, identity, cells, provenance)
    stopped = threading.Event()
    saver = threading.Thread(
        target=ledger.save_until, args=(stopped,), name="knnsweep-store", daemon=True
    )

    def close(finished: bool) -> None:
        stopped.set()
        saver.join()
        ledger.save(compact=finished)
        if finished and ledger.fits:
            ledger.fits.clear()
        refresh_view(folder, identity, wait=finished)

    saver.start()
    try:
        yield ledger
    except BaseException as cause:
        try:
            close(finished=False)
        except StoreError as error:
            if not isinstance(cause, StoreError):
                cause.add_note(str(error))
        raise
    close(finished=True)


def open_results(store: Address) -> xr.Dataset:
    """Open the result that ``sweep(..., store=...)`` saved, finished or not.

    Parameters
    ----------
    store
        A path, or a URL such as ``s3://bucket/result.zarr``.

    Returns
    -------
    xarray.Dataset
        In memory, over the grid that spans the store's sweeps. A cell that has not been computed
        is NaN, and its ``status`` is "missing".

    Examples
    --------
    >>> import tempfile
    >>> import knnsweep as ks
    >>> X, y = [[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]], list("aaabbb")
    >>> with tempfile.TemporaryDirectory() as store:
    ...     first = ks.sweep(X, y, k=[1, 3], cv="loo", store=store)
    ...     second = ks.sweep(X, y, k=[5], cv="loo", store=store)
    ...     result = ks.open_results(store)
    >>> result.accuracy.to_series().to_dict()
    {1: 1.0, 3: 1.0, 5: 0.0}
    """
    folder = Folder(store)
    if (identity := read_identity(folder)) is None:
        raise InputError(
            f"There is no knnsweep result store at {folder.shown}. Make one with store= or -o."
        )
    return stored_dataset(folder, digest(identity))

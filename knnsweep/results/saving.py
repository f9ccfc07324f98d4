"""A ledger that saves itself to a store while a sweep runs."""

import threading
import time
import warnings
from contextlib import suppress
from uuid import uuid4

import xarray as xr

from knnsweep.errors import SweepWarning
from knnsweep.method.totals import Totals
from knnsweep.planning.cells import Cells
from knnsweep.results.archive import pack
from knnsweep.results.fits import SavedFits
from knnsweep.results.folder import Folder, StoreError
from knnsweep.results.gathering import Gathered, Saved
from knnsweep.results.ledger import Ledger
from knnsweep.results.parts import PARTS, snapshot
from knnsweep.results.provenance import Provenance
from knnsweep.results.view import refresh_view

SAVE_SECONDS = 3.0
VIEW_SECONDS = 30.0
# A large result is written less often, so that writing takes at most this share of the time.
_WRITING_SHARE = 0.1
_LONGEST_PAUSE_SECONDS = 30.0
# A brief outage of the network should not end a long sweep.
_MOST_FAILED_SAVES = 3


class SavingLedger(Ledger):
    """Starts with what the store covers. ``save`` may run in another thread than ``add``."""

    def __init__(self, folder: Folder, identity: str, cells: Cells, provenance: Provenance) -> None:
        super().__init__(cells, provenance)
        self._folder, self._identity = folder, identity
        self.fits = SavedFits(folder, identity)
        gathered = Gathered(folder, identity, cells)
        gathered.resume(self)
        self._saved = sorted(gathered.alike, key=lambda part: -len(part.searches))
        self._narrower = gathered.narrower
        self._lock = threading.Lock()
        self._changed: set[int] = set()
        self._half_added: list[list[int]] = []
        self._error: Exception | None = None
        if gathered.damaged:
            folder.remove(gathered.damaged)
            message = f"{folder.shown} had damaged parts. Their work is being done again."
            warnings.warn(message, SweepWarning, stacklevel=2)

    def add(self, job: Totals) -> None:
        if self._error:
            raise self._error
        with self._lock:
            # Ctrl-C can land anywhere in here, and must not get half an addition saved.
            self._half_added.append(job.searches.tolist())
            super().add(job)
            self._changed.update(self._half_added.pop())

    def dataset(self, provisional: bool = False) -> xr.Dataset:
        with self._lock:
            return super().dataset(provisional)

    def save(self, compact: bool = False) -> None:
        """Write one part with what changed, in place of the newest parts that are no larger.

        Parts then at least halve in size from oldest to newest, so there are few at any time.
        ``compact`` lets a finished ledger take the place of every part that it holds.
        """
        with self._lock:
            changed, kept = set(self._changed), list(self._saved)
            # A half-added search must stay as its earlier part has it.
            consistent = not self._half_added
            whole = compact and consistent and not self.missing()
            if not (changed or (whole and len(kept) > 1)):
                return
            searches = changed.difference(*self._half_added)
            replaced = []
            if whole:
                replaced += self._narrower
                searches.update(search for search, covered in enumerate(self.covered) if covered)
            while kept and consistent and len(kept[-1].searches) <= 2 * len(searches):
                searches |= kept[-1].searches
                replaced.append(kept.pop().key)
            header, arrays = snapshot(self, sorted(searches))
            self._changed = set()

        key = f"{PARTS}/{self._identity}-{uuid4().hex}.npz"
        try:
            self._folder.write(key, pack(header, arrays), durable=True)
        except BaseException:
            with self._lock:
                self._changed |= changed
            raise
        self._saved = [*kept, Saved(key, frozenset(searches))]
        self._folder.remove(replaced)

    def save_until(self, stopped: threading.Event) -> None:
        """Keep the parts and the view fresh. A lasting failure is raised by the next ``add``."""
        pause, next_view, failures = SAVE_SECONDS, 0.0, 0
        while not stopped.wait(pause):
            try:
                started = time.monotonic()
                self.save()
                saved, failures = time.monotonic(), 0
                pause = (saved - started) / _WRITING_SHARE
                pause = min(max(pause, SAVE_SECONDS), _LONGEST_PAUSE_SECONDS)
                if saved >= next_view:
                    with suppress(StoreError):
                        refresh_view(self._folder, self._identity, wait=False)
                    spent = time.monotonic() - saved
                    next_view = saved + max(VIEW_SECONDS, spent / _WRITING_SHARE)
            except Exception as error:
                failures += 1
                if failures == _MOST_FAILED_SAVES or not isinstance(error, StoreError):
                    self._error = error
                    return

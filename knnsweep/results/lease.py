"""One writer at a time, on any file system, and no waiting for a writer that has died."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from knnsweep.results.folder import OWN, SCRATCH, Folder, StoreError

LEASES = f"{OWN}/leases"
LEASE_SECONDS = 10.0
_ABANDONED_SECONDS = 3600.0


class Lease:
    """Each claimant writes a file and then looks for others, so two cannot both see none."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._key = folder, f"{LEASES}/{uuid4().hex}"
        self._renewed, self._lapsed = time.monotonic(), False

    @property
    def held(self) -> bool:
        """False from the moment that another run may have taken over, such as after a stall."""
        # Some stores keep times to the second, so the holder gives up early.
        self._lapsed |= time.monotonic() - self._renewed > 0.8 * LEASE_SECONDS
        return not self._lapsed

    def claim(self) -> bool:
        self._renewed, self._lapsed = time.monotonic(), False
        self._folder.write(self._key, b"held")
        # Ages come from the store's clock alone, since those of two machines can differ.
        now = self._folder.modified(self._key)
        if now and self._drop_old(LEASES, now - LEASE_SECONDS) == [self._key]:
            self._drop_old(SCRATCH, now - _ABANDONED_SECONDS)
            return True
        self.release()
        return False

    def renew_until(self, released: threading.Event) -> None:
        while not released.wait(LEASE_SECONDS / 5):
            started = time.monotonic()
            with suppress(StoreError):
                self._folder.write(self._key, b"held")
                if self.held:
                    self._renewed = started

    def release(self) -> None:
        self._folder.remove([self._key])

    def _drop_old(self, folder: str, oldest: float) -> list[str]:
        """Remove the files last written before ``oldest``, and list the others."""
        keys = [f"{folder}/{name}" for name in self._folder.names(folder)]
        times = {key: self._folder.modified(key) for key in keys}
        self._folder.remove(key for key, written in times.items() if written and written < oldest)
        return [key for key, written in times.items() if written and written >= oldest]


@contextmanager
def leased(folder: Folder, wait: bool = True) -> Iterator[Lease | None]:
    """Hold the store's lease. Gives None if another run has it and ``wait`` is false."""
    lease, released = Lease(folder), threading.Event()
    renewer = threading.Thread(target=lease.renew_until, args=(released,), daemon=True)
    try:
        while not (claimed := lease.claim()) and wait:
            # Not the shared generator, which two runs may have seeded alike.
            time.sleep(random.SystemRandom().uniform(0.02, 0.3))
        if claimed:
            renewer.start()
        yield lease if claimed else None
    finally:
        released.set()
        if renewer.is_alive():
            renewer.join()
        lease.release()

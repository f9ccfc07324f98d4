"""The files of a result store, on disk or behind a URL."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from fsspec.implementations.local import LocalFileSystem

from knnsweep.datasets.addresses import Address, absolute, file_system, public
from knnsweep.errors import InputError, KnnsweepError

OWN = "_knnsweep"
"""The subfolder that holds everything but the view, and marks a store as ours."""
SCRATCH = f"{OWN}/scratch"


class StoreError(KnnsweepError):
    """A result store that cannot be read or written."""


class Folder:
    """Whole files by their key, a path below the store. Any of them may vanish at any time."""

    def __init__(self, store: Address) -> None:
        if not isinstance(store, str | os.PathLike) or not os.fspath(store):
            raise InputError(f"store must be a path or a URL, such as 'out.zarr', not {store!r}.")
        address = absolute(store)
        self.shown = public(address)
        self._fs, self._root = file_system(address)
        self._is_local = isinstance(self._fs, LocalFileSystem)

    def is_file(self) -> bool:
        with self._trying("read"):
            return bool(self._fs.isfile(self._root))

    def names(self, key: str = "") -> list[str]:
        """What a folder holds. Nothing, if it does not exist."""
        with self._trying("read"), suppress(FileNotFoundError):
            paths = self._fs.ls(self._path(key), detail=False)
            return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)
        return []

    def read(self, key: str) -> bytes | None:
        with self._trying("read"), suppress(FileNotFoundError):
            return bytes(self._fs.cat_file(self._path(key)))
        return None

    def modified(self, key: str) -> float | None:
        """When a file was written, by the store's own clock."""
        with self._trying("read"), suppress(FileNotFoundError):
            return float(self._fs.modified(self._path(key)).timestamp())
        return None

    def write(self, key: str, content: bytes, durable: bool = False) -> None:
        """Readers see the whole file or none of it. ``durable`` also outlasts a power cut."""
        with self._trying("write to"):
            if not self._is_local:
                self._fs.pipe_file(self._path(key), content)
                return
            target, draft = Path(self._path(key)), Path(self._path(f"{SCRATCH}/{uuid4().hex}"))
            for path in (draft, target):
                path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    if durable:
                        os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            with self._trying("write to"), suppress(FileNotFoundError):
                self._fs.rm_file(self._path(key))

    def remove_if_empty(self, key: str) -> None:
        if self._is_local:
            with suppress(OSError):
                os.rmdir(self._path(key))

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}" if key else str(self._root)

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        # Remote file systems raise their own kinds, which share no base.
        except Exception as error:
            cause = getattr(error, "strerror", None) or str(error).replace(self._root, "the store")
            # Their messages can quote the password in a URL.
            cause = re.sub(r"\S*@", "", cause)
            raise StoreError(
                f"Cannot {action} {self.shown}: {cause.rstrip('.')}. What was saved is safe: "
                "put that right and run the same sweep again."
            ) from None

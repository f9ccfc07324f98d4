"""Data stores in the user's cache folder."""

import os
from collections.abc import Callable
from pathlib import Path

from knnsweep.datasets.addresses import absolute
from knnsweep.datasets.data import Data
from knnsweep.datasets.stores import FORMAT_VERSION, read_store
from knnsweep.datasets.zarr_groups import open_zarr
from knnsweep.errors import KnnsweepError


def cache_folder() -> Path:
    from platformdirs import user_cache_dir

    return Path(absolute(os.environ.get("KNNSWEEP_CACHE") or user_cache_dir("knnsweep")))


def cached(name: str, build: Callable[[], Data], progress: bool | None = None) -> Data:
    """The store of this name, built by the first process that needs it."""
    path = store_path(name)
    if not is_cached(name):
        from filelock import FileLock

        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(path.with_suffix(".lock")).acquire()
        except OSError as error:
            raise KnnsweepError(
                f"Cannot write to the cache folder {path.parent} ({error.strerror}). "
                "Set KNNSWEEP_CACHE to a folder that you can write to."
            ) from None
        with lock:
            if not is_cached(name):
                return build().to_zarr(path, progress=progress)
    return read_store(open_zarr(str(path)), str(path))


def store_path(name: str) -> Path:
    return cache_folder() / f"{name}.v{FORMAT_VERSION}.zarr"


def is_cached(name: str) -> bool:
    return (store_path(name) / ".zmetadata").exists()

"""Choosing where work runs, and how features get there."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from knnsweep.axes import values
from knnsweep.datasets.limits import IN_MEMORY_BYTES
from knnsweep.datasets.rows import ArrayRows, Rows
from knnsweep.engine.runner import LocalRunner, Runner
from knnsweep.errors import InputError
from knnsweep.method.reading import CachedRows, Reader
from knnsweep.planning.costs import Storage
from knnsweep.planning.jobs import Resources

MOST_ROWS = 2**31 - 2
_CACHED_BYTES = 2**25


def find_client(client: Any) -> Any:
    """The given client, else dask's current one, else None. A task never starts more tasks."""
    distributed = sys.modules.get("distributed")
    if client is not None:
        if distributed is None or not isinstance(client, distributed.Client):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        return client
    if distributed is None or _is_in_task():
        return None
    try:
        return distributed.default_client()
    except ValueError:
        return None


def _is_in_task() -> bool:
    worker = sys.modules.get("distributed.worker")
    return worker is not None and hasattr(worker.thread_state, "execution_state")


@contextmanager
def running_on(client: Any, name: str, on_wait: Callable[[str], None]) -> Iterator[Runner]:
    if client is None:
        yield LocalRunner(threads=1 if _is_in_task() else None)
        return
    from knnsweep.clusters.checks import check_workers
    from knnsweep.engine.on_cluster import cluster_runner

    check_workers(client, on_wait)
    with cluster_runner(client, lambda: check_workers(client, on_wait), name) as runner:
        yield runner


def running_near(name: str, *sets: Rows) -> AbstractContextManager[Runner]:
    """On the current client only if rows are too many to hold, so small calls stay in process."""
    is_vast = any(not rows.in_memory and rows.nbytes > IN_MEMORY_BYTES for rows in sets)
    return running_on(find_client(None) if is_vast else None, name, tell)


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def resources_of(runner: Runner, chunks: int | None) -> Resources:
    chunks = None if chunks is None else values.read("chunks", values.whole(), chunks)
    return Resources(runner.threads, runner.task_bytes, chunks)


def reader_of(rows: Rows, is_private: bool = False) -> Reader:
    """``is_private`` says that only this machine can see the rows, as with its download cache."""
    if rows.shape[0] > MOST_ROWS:
        raise InputError(f"{rows.shape[0]:,} rows are more than the limit of {MOST_ROWS:,}.")
    if rows.in_memory:
        return rows
    if is_private:
        return ArrayRows(rows.read(0, rows.shape[0]))
    return CachedRows(rows) if rows.nbytes <= _CACHED_BYTES else rows


def storage_of(rows: Rows, n_train: int) -> Storage:
    resident = rows.in_memory or rows.nbytes <= _CACHED_BYTES
    return Storage(n_train, rows.shape[1], rows.dtype.itemsize, resident, rows.read_overhead_bytes)

"""Choosing where work runs, and how features get there."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from knnsweep.axes import values
from knnsweep.datasets.limits import BLOCK_BYTES, IN_MEMORY_BYTES
from knnsweep.datasets.rows import ArrayRows, Rows
from knnsweep.engine.runner import LocalRunner, Runner
from knnsweep.errors import InputError
from knnsweep.method.reading import BandedRows, CachedRows, Reader
from knnsweep.planning.sizing import Resources
from knnsweep.planning.storage import Storage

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


def resources_of(runner: Runner, chunks: int | None, saving: bool = False) -> Resources:
    chunks = None if chunks is None else values.read("chunks", values.whole(), chunks)
    return Resources(runner.threads, runner.task_bytes, chunks, runner.copies_per_thread, saving)


def reader_of(rows: Rows, runner: Runner, is_private: bool = False) -> Reader:
    """``is_private`` says that only this machine can see the rows, as with its download cache."""
    if rows.shape[0] > MOST_ROWS:
        raise InputError(f"{rows.shape[0]:,} rows are more than the limit of {MOST_ROWS:,}.")
    if rows.in_memory or is_private:
        return runner.spool(rows if rows.in_memory else ArrayRows(rows.read(0, rows.shape[0])))
    if rows.nbytes <= _CACHED_BYTES:
        return CachedRows(rows)
    band_rows = _band_rows(rows, runner)
    return BandedRows(rows, band_rows, _rows_in(BLOCK_BYTES, rows)) if band_rows else rows


def storage_of(rows: Rows, n_train: int, runner: Runner, queries: Rows | None = None) -> Storage:
    """``rows`` are the training rows, of which ``n_train`` take part."""
    sets = [rows] if queries is None else [rows, queries]
    stored = [own for own in sets if not _is_resident(own)]
    band_bytes = sum(_band_rows(own, runner) * own.nbytes // len(own) for own in stored)
    return Storage(
        n_train,
        rows.shape[1],
        rows.dtype.itemsize,
        _is_resident(rows),
        band_bytes + max(own.read_overhead_bytes for own in sets),
        sum(own.nbytes for own in sets if _is_resident(own)),
        -(-rows.chunk_rows // (_band_rows(rows, runner) or rows.chunk_rows)),
        rows.chunks_per_row,
    )


def _is_resident(rows: Rows) -> bool:
    return rows.in_memory or rows.nbytes <= _CACHED_BYTES


def _band_rows(rows: Rows, runner: Runner) -> int:
    """The rows to read at once where chunks are tall, or else 0. It is a chunk's, if they fit."""
    if _is_resident(rows) or rows.chunk_rows <= _rows_in(2 * BLOCK_BYTES, rows):
        return 0
    reads = -(-rows.chunk_rows // _rows_in(runner.task_bytes // 3, rows))
    return -(-rows.chunk_rows // reads)


def _rows_in(n_bytes: int, rows: Rows) -> int:
    return max(1, n_bytes // (rows.shape[1] * rows.dtype.itemsize))

"""Choosing where work runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from knnsweep.axes import values
from knnsweep.datasets.limits import IN_MEMORY_BYTES
from knnsweep.datasets.rows import Rows
from knnsweep.engine.runner import LocalRunner, Runner
from knnsweep.errors import InputError
from knnsweep.planning.sizing import Resources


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


def lacks_workers(client: Any) -> bool:
    """Whether running on this client would begin with a wait."""
    if client is None or client.status != "running":
        return False
    return not client.scheduler_info(n_workers=1).get("workers")


def running_near(name: str, *sets: Rows) -> AbstractContextManager[Runner]:
    """On the current client only if rows are too many to hold, so small calls stay in process."""
    is_vast = any(not rows.in_memory and rows.nbytes > IN_MEMORY_BYTES for rows in sets)
    return running_on(find_client(None) if is_vast else None, name, tell)


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def resources_of(runner: Runner, chunks: int | None, saving: bool = False) -> Resources:
    chunks = None if chunks is None else values.read("chunks", values.whole(), chunks)
    return Resources(runner.threads, runner.task_bytes, chunks, runner.copies_per_thread, saving)

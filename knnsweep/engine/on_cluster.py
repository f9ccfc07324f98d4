"""Running a task graph on a dask.distributed cluster."""

import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

import psutil
from dask.task_spec import Task, TaskRef
from distributed import Client, Future, span

from knnsweep.engine.runner import Graph, Receiver

_QUIET_SECONDS = 3.0
# The interpreter with numba, dask and zarr loaded, and the share of its limit at which dask
# starts to spill a worker's results.
_WORKER_BASE_BYTES, _USABLE_SHARE = 300e6, 0.7


class ClusterRunner:
    """``check`` returns once there are fit workers. It is called again when nothing finishes."""

    def __init__(self, client: Client, check: Callable[[], None]) -> None:
        self.client, self.check = client, check
        self._shared: list[Future] = []
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.threads = max(1, sum(worker["nthreads"] for worker in workers))
        self.task_bytes = min(map(_task_bytes, workers), default=2**30)

    def share(self, name: str, value: Any) -> Any:
        # A task's result is computed again when its worker dies. Scattered data would be lost.
        key = f"{name}-{uuid4().hex}"
        self._shared += self._submit({key: Task(key, _same, value)}, [key])
        return TaskRef(key)

    def run(self, graph: Graph, keys: Collection[Hashable], receive: Receiver) -> None:
        finished: SimpleQueue[Future] = SimpleQueue()
        waiting = {future.key: future for future in self._submit(graph, list(keys))}
        try:
            for future in waiting.values():
                future.add_done_callback(finished.put)
            while waiting:
                ready = self._next_finished(finished)
                for future, result in zip(ready, self.client.gather(ready), strict=True):
                    receive(future.key, result)
                    waiting.pop(future.key).release()
        finally:
            for future in waiting.values():
                future.release()

    def close(self) -> None:
        while self._shared:
            self._shared.pop().release()

    def _submit(self, graph: Graph, keys: list[Any]) -> list[Future]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.get(dict(graph), keys, sync=False)

    def _next_finished(self, finished: "SimpleQueue[Future]") -> list[Future]:
        while True:
            try:
                first = finished.get(timeout=_QUIET_SECONDS)
            except Empty:
                self.check()
            else:
                return [first, *(finished.get() for _ in range(min(finished.qsize(), 63)))]


@contextmanager
def cluster_runner(client: Client, check: Callable[[], None], name: str) -> Iterator[ClusterRunner]:
    """A runner whose tasks form one span in the dashboard."""
    runner = ClusterRunner(client, check)
    try:
        with span(name):
            yield runner
    finally:
        runner.close()


def _task_bytes(worker: dict[str, Any]) -> int:
    limit = worker["memory_limit"] or psutil.virtual_memory().total
    return int(max(_USABLE_SHARE * limit - _WORKER_BASE_BYTES, 0.3 * limit) / worker["nthreads"])


def _same(value: Any) -> Any:
    return value

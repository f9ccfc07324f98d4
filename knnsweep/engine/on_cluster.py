"""Running a task graph on a dask.distributed cluster."""

import math
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import psutil
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.utils import key_split
from distributed import Client, Future, KilledWorker, LocalCluster, span

from knnsweep.engine.runner import Graph, Receiver
from knnsweep.engine.spooling import SpooledRows
from knnsweep.errors import KnnsweepError
from knnsweep.method.reading import Reader

_QUIET_SECONDS = 3.0
_STALLED_CHECKS = 10  # time for dask to free memory by spilling
_FETCHED_AT_ONCE = 64
_FEWEST_SPOOLED_VALUES = 2**18
_MORE_MEMORY = (
    "Give workers more memory or fewer threads. If the data is in memory, each worker holds all "
    "of it: write it with Data.to_zarr and sweep the store."
)
# The interpreter with numba, dask and zarr loaded, and the share of its limit at which dask
# starts to spill a worker's results.
_WORKER_BASE_BYTES, _USABLE_SHARE = 300e6, 0.7


class ClusterRunner:
    """``check`` returns once there are fit workers. It is called again throughout a run."""

    def __init__(self, client: Client, check: Callable[[], None]) -> None:
        self.client, self.check = client, check
        self._shared: list[Future] = []
        self._spools = ExitStack()
        workers = self._workers()
        self.threads = max(1, sum(worker["nthreads"] for worker in workers))
        # Only a plan is made before there are workers, and it should not refuse on their behalf.
        self.task_bytes = min(map(_task_bytes, workers), default=psutil.virtual_memory().total)
        self.copies_per_thread = 1 / min((worker["nthreads"] for worker in workers), default=1)

    def share(self, name: str, value: Any) -> Any:
        # A task's result is computed again when its worker dies. Scattered data would be lost.
        key = f"{name}-{uuid4().hex}"
        self._shared += self._submit({key: Task(key, _same, value)}, [key])
        return TaskRef(key)

    def spool(self, reader: Reader) -> Reader:
        # Through the scheduler, 200 MB took a second to reach two workers, and each kept a copy.
        is_large = math.prod(reader.shape) >= _FEWEST_SPOOLED_VALUES
        if not (is_large and isinstance(self.client.cluster, LocalCluster)):
            return reader
        folder = self._spools.enter_context(
            TemporaryDirectory(prefix="knnsweep-", ignore_cleanup_errors=True)
        )
        return SpooledRows(reader, Path(folder, "features"))

    def run(self, graph: Graph, keys: Collection[Hashable], receive: Receiver) -> None:
        finished: SimpleQueue[Future] = SimpleQueue()
        waiting = {future.key: future for future in self._submit(graph, list(keys))}
        try:
            for future in waiting.values():
                future.add_done_callback(finished.put)
            while waiting:
                ready = [self._await_item(finished)]
                ready += [finished.get() for _ in range(min(finished.qsize(), _FETCHED_AT_ONCE))]
                for future, result in zip(ready, self._fetch(ready), strict=True):
                    receive(future.key, result)
                    waiting.pop(future.key).release()
        finally:
            for future in waiting.values():
                future.release()

    def close(self) -> None:
        while self._shared:
            self._shared.pop().release()
        self._spools.close()

    def _submit(self, graph: Graph, keys: list[Any]) -> list[Future]:
        with warnings.catch_warnings(), self._explaining_failures():
            warnings.filterwarnings("ignore", "Sending large graph")
            # dask would hash a plain dict, with every argument and array in it, to name it.
            layered = HighLevelGraph.from_collections("knnsweep", dict(graph))
            return self.client.get(layered, keys, sync=False)

    def _fetch(self, ready: list[Future]) -> list[Any]:
        """``gather`` alone would block unseen until a result lost with its worker is redone."""
        fetched: SimpleQueue[Any] = SimpleQueue()

        async def gather() -> None:
            try:
                fetched.put(await self.client.gather(ready, asynchronous=True))
            except Exception as error:
                fetched.put(error)

        self.client.loop.add_callback(gather)  # type: ignore[union-attr]
        results = self._await_item(fetched)
        if isinstance(results, Exception):
            with self._explaining_failures():
                raise results
        self.check()  # so that no result of a worker with another version is ever counted
        return results

    def _await_item(self, queue: "SimpleQueue[Any]") -> Any:
        stalled = 0
        while True:
            try:
                return queue.get(timeout=_QUIET_SECONDS)
            except Empty:
                self.check()
            workers = self._workers()
            stalled = stalled + 1 if workers and all(map(_is_stalled, workers)) else 0
            if stalled >= _STALLED_CHECKS:
                raise KnnsweepError(
                    f"Every worker has paused, because its memory is nearly full. {_MORE_MEMORY}"
                )

    def _workers(self) -> list[dict[str, Any]]:
        return list(self.client.scheduler_info(n_workers=-1).get("workers", {}).values())

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except KnnsweepError:
            raise
        except KilledWorker as error:
            raise KnnsweepError(
                f"{error.allowed_failures + 1} workers died on the task {key_split(error.task)}, "
                f"the last at {error.last_worker.address}; their logs say why. The usual causes "
                f"are a worker without knnsweep and too little memory. {_MORE_MEMORY}"
            ) from error
        except Exception:
            self.check()  # a lost scheduler or an unfit worker is the better explanation
            raise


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


def _is_stalled(worker: dict[str, Any]) -> bool:
    return worker["status"] == "paused" and not worker["metrics"]["task_counts"].get("executing")


def _same(value: Any) -> Any:
    return value

"""Running a task graph: in this process, or on a cluster."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Protocol

import dask
import psutil
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from knnsweep.method.reading import Reader

Graph = Mapping[Any, Task]
Receiver = Callable[[Hashable, Any], None]


class Runner(Protocol):
    threads: int
    task_bytes: int
    """The memory that one task may use."""
    copies_per_thread: float
    """Of what is shared. A worker holds one copy for all its threads; this process needs none."""

    def share(self, name: str, value: Any) -> Any:
        """An argument that stands for ``value`` in any number of tasks, yet travels once."""

    def spool(self, reader: Reader) -> Reader:
        """The same rows in memory, in the form that reaches tasks soonest while this run lasts."""

    def run(self, graph: Graph, keys: Collection[Hashable], receive: Receiver) -> None:
        """Hand the result of each of ``keys`` to ``receive``, in this thread, as it finishes."""


class LocalRunner:
    """dask's threaded scheduler. A lone task, or one thread's tasks, run inline."""

    copies_per_thread = 0.0

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or dask.config.get("num_workers", None) or CPU_COUNT
        self.task_bytes = int(0.8 * psutil.virtual_memory().available / self.threads)

    def share(self, name: str, value: Any) -> Any:
        return value

    def spool(self, reader: Reader) -> Reader:
        return reader

    def run(self, graph: Graph, keys: Collection[Hashable], receive: Receiver) -> None:
        if len(graph) == 1:
            for key in keys:
                receive(key, graph[key]())
            return
        # dask keeps what it is asked for to the end, so it is asked only for tasks that discard.
        wanted: dict[Any, None] = dict.fromkeys(keys)
        ends = {
            ("discard", at): Task(("discard", at), _discard, TaskRef(k))
            for at, k in enumerate(wanted)
        }

        def hand_over(key: Hashable, result: Any, *_: Any) -> None:
            if key in wanted:
                receive(key, result)

        inline = self.threads == 1
        options = {} if inline else {"num_workers": self.threads}
        get = dask.local.get_sync if inline else dask.threaded.get
        callbacks = [(None, None, None, hand_over, None)]
        get({**graph, **ends}, list(ends), callbacks=callbacks, **options)


def _discard(result: Any) -> None:
    pass

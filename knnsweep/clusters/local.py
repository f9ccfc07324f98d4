"""A cluster on this machine that nothing else can reach or join."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dask.system import CPU_COUNT
from distributed import LocalCluster

from knnsweep.clusters.settings import DASHBOARD_ADDRESS, require_count, require_memory


@contextmanager
def local_cluster(
    workers: int | None, threads: int | None, memory_limit: str | int | None
) -> Iterator[LocalCluster]:
    """Worker processes, or by default one worker in this process.

    The kernels release the GIL, so threads use every core and spare the start of a process.
    """
    if workers is not None:
        require_count("workers", workers)
    if threads is not None:
        require_count("threads", threads)
    if memory_limit is not None:
        require_memory("memory_limit", memory_limit)
    with LocalCluster(
        n_workers=workers or 1,
        threads_per_worker=threads or max(1, CPU_COUNT // (workers or 1)),
        # A limit on this process would count the client's memory too, and pause the worker.
        processes=workers is not None or memory_limit is not None,
        host="127.0.0.1",
        security=True,
        dashboard_address=DASHBOARD_ADDRESS,
        silence_logs=logging.ERROR,
        # Left out, the workers share the memory. dask's "auto" would go by their threads.
        **({} if memory_limit is None else {"memory_limit": memory_limit}),
    ) as cluster:
        try:
            yield cluster
        except BaseException:
            cluster.sync(_abandon_tasks, cluster)
            raise


async def _abandon_tasks(cluster: LocalCluster) -> None:
    """After Ctrl-C or a failure nobody wants the running tasks, which dask would wait 30 s for."""
    closing = [worker.close(timeout=1) for worker in cluster.workers.values()]
    await asyncio.gather(*closing, return_exceptions=True)

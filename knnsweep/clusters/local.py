"""A cluster on this machine that nothing else can reach or join."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import LocalCluster

from knnsweep.errors import InputError

# dask would otherwise serve the dashboard on every interface, whatever the scheduler's host.
DASHBOARD_ADDRESS = "127.0.0.1:8787"


@contextmanager
def local_cluster(
    workers: int | None, threads: int | None, memory_limit: str | int | None
) -> Iterator[LocalCluster]:
    """Worker processes, or with ``workers=None`` one worker in this process.

    The kernels release the GIL, so threads use every core and spare the start of a process.
    """
    for name, count in {"workers": workers, "threads": threads}.items():
        if count is not None:
            require_count(name, count)
    with LocalCluster(
        n_workers=workers or 1,
        threads_per_worker=threads or max(1, CPU_COUNT // (workers or 1)),
        processes=workers is not None,
        host="127.0.0.1",
        security=True,
        dashboard_address=DASHBOARD_ADDRESS,
        silence_logs=logging.ERROR,
        **({} if memory_limit is None else {"memory_limit": _bytes(memory_limit)}),
    ) as cluster:
        yield cluster


def require_count(name: str, value: object) -> None:
    """Refuse anything but a whole number from 1 up."""
    if type(value) is not int or value < 1:
        raise InputError(f"{name}={value!r} must be a whole number, at least 1.")


def _bytes(memory_limit: str | int) -> int:
    try:
        size = parse_bytes(memory_limit)
    except ValueError:
        size = 0
    if size < 500e6:
        raise InputError(
            f"memory_limit={memory_limit!r} must be a size such as '4GB', and at least 500MB, "
            "most of which a worker needs for its libraries."
        )
    return size

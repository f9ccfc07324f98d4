"""Synthetic stores of any size, and a watched sweep of one on workers with little memory."""

import logging
import resource
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from distributed import Client, LocalCluster, get_task_stream

import knnsweep as ks
from knnsweep.datasets.rows import StreamedRows

BLOCK_ROWS = 4096


class Watched(NamedTuple):
    nearest_accuracy: float
    seconds: float
    client_bytes: int
    worker_bytes: int
    restarts: int
    least_busy: float
    """The least share of the sweep's time that a worker spent in tasks."""
    estimated_seconds: float
    cpu_seconds: float


def block(number, width):
    rows = np.random.default_rng(number).random((BLOCK_ROWS, width), np.float32)
    # Features share a factor, so that principal components mean something after scaling.
    rows += rows[:, :1]
    return rows


def write_store(path, n_train, n_test, width):
    """Each test row is a training row, from all over the store, so k=1 must get every one."""
    n_blocks = -(-n_train // BLOCK_ROWS)
    labels = np.random.default_rng(0).integers(10, size=n_blocks * BLOCK_ROWS)
    picks = np.linspace(0, len(labels) - 1, n_test).astype(int)

    def training():
        return (block(number, width) for number in range(n_blocks))

    def test():
        for own in np.split(picks, np.flatnonzero(np.diff(picks // BLOCK_ROWS)) + 1):
            yield block(own[0] // BLOCK_ROWS, width)[own % BLOCK_ROWS]

    X, X_test = (
        StreamedRows((length, width), np.dtype(np.float32), stream)
        for length, stream in ((len(labels), training), (n_test, test))
    )
    return ks.Data(X, labels, X_test, labels[picks]).to_zarr(path, progress=False)


def watch_sweep(path, settings):
    """The client, which also runs the scheduler, has a new process so that its peak is its own."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_sweep_on_two_workers, str(path), settings).result()


def _sweep_on_two_workers(path, settings):
    small = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1.5GB"}
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with LocalCluster(**small, **quiet) as cluster, Client(cluster) as client:
        # Compiling is no part of what is measured.
        rows = block(0, 256)
        warm = {"data": rows, "y": np.arange(len(rows)) % 2, "test": (rows[:8], np.arange(8) % 2)}
        client.run(_warm_up, warm | settings)
        data, before = ks.load(path), client.run(time.process_time)
        with get_task_stream(client) as stream:
            began = time.perf_counter()
            result = ks.sweep(data, **settings)
            seconds = time.perf_counter() - began
        after, busy = client.run(time.process_time), Counter(dict.fromkeys(before, 0.0))
        for task in stream.data:
            spans = [span for span in task["startstops"] if span["action"] == "compute"]
            busy[task["worker"]] += sum(span["stop"] - span["start"] for span in spans)
        return Watched(
            result.accuracy.sel(k=1).min().item(),
            seconds,
            _peak_bytes(),
            max(client.run(_peak_bytes).values()),
            len(before.keys() - after.keys()),
            min(busy.values()) / seconds,
            3600 * ks.plan(data, **settings).core_hours,
            sum(after.values()) - sum(before.values()),
        )


def _warm_up(arguments):
    from knnsweep.api.pipeline import Sweep
    from knnsweep.datasets.arrays import as_data
    from knnsweep.engine.runner import LocalRunner

    data = as_data(arguments.pop("data"), arguments.pop("y"), test=arguments.pop("test"))
    Sweep(data, 1024, arguments).run(LocalRunner(threads=1), None)


def _peak_bytes():
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, ru_maxrss starts from the peak of the parent.
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

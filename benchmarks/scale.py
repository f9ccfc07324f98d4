"""Data larger than memory, growth with size, and how far ``plan`` can be believed."""

import shutil
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import dask
import numpy as np
import zarr

import knnsweep as ks
from benchmarks.commands import scratch_folder
from benchmarks.stored import watch_sweep, write_store
from benchmarks.table import Row, figure
from benchmarks.timing import Budget, require

GRID = {"k": range(1, 11), "metric": ["euclidean", "cosine"], "scale": "standard"}
WIDE_GRID = GRID | {"pca": [8, 16, 32]}
CLIENT_BYTES, WORKER_BYTES, LEAST_BUSY = 500e6, 1.5e9, 0.7


@dataclass(frozen=True)
class Stored:
    """A sweep of a store by two workers of 1.5 GB each."""

    name: str
    description: str
    shape: tuple[int, int, int]
    """Training rows, test rows and features."""

    def watched(self, shrink=1):
        path, (n_train, n_test, width) = scratch_folder() / "data.zarr", self.shape
        try:
            write_store(path, max(n_train // shrink, 1), max(n_test // shrink, 10), width)
            seen = watch_sweep(path, WIDE_GRID)
        finally:
            shutil.rmtree(path, ignore_errors=True)
        require(seen.nearest_accuracy == 1, "a test row did not find its copy")
        return seen

    def check(self):
        self.watched(shrink=100)
        return "a hundredth of it finds every planted row"

    def measure(self):
        seen = self.watched()
        result = (
            f"client {seen.client_bytes / 1e6:.0f} MB, worker {seen.worker_bytes / 1e6:.0f} MB, "
            f"{seen.restarts} restarts, each worker {seen.least_busy:.0%} busy or more; "
            f"{figure(seen.cpu_seconds)} CPU s, {figure(seen.estimated_seconds)} planned"
        )
        met = seen.client_bytes < CLIENT_BYTES and seen.worker_bytes < WORKER_BYTES
        met = met and seen.restarts == 0 and seen.least_busy >= LEAST_BUSY
        target = f"client 500 MB, no restart, {LEAST_BUSY:.0%} busy"
        return Row(
            self.name, self.description, f"{figure(seen.seconds)} s", "", result, target, met
        )


@cache
def stored(n_train, n_test, width=32):
    return write_store(scratch_folder() / "data.zarr", n_train, n_test, width)


def cpu_seconds(run):
    """On one thread, and the best of two, the first of which may compile."""
    times = []
    with dask.config.set(num_workers=1):
        for _ in range(2):
            began = time.process_time()
            run()
            times.append(time.process_time() - began)
    return min(times)


def peak_bytes(data):
    tracemalloc.start()
    try:
        with dask.config.set(num_workers=1):
            ks.sweep(ks.load(**data.source), **GRID)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def time_growth(small, large):
    times = [cpu_seconds(partial(ks.sweep, stored(*shape), **GRID)) for shape in (small, large)]
    return times[1] / times[0]


def memory_growth(small, large):
    ks.sweep(stored(1, 10), **GRID)
    return (peak_bytes(stored(*large)) - peak_bytes(stored(*small))) / (sum(large) - sum(small))


def vast_plan_seconds():
    rows = 10**8
    X = zarr.create_array(scratch_folder(), shape=(rows, 256), chunks=(4096, 256), dtype="f4")
    y = np.random.default_rng(0).integers(10, size=rows, dtype=np.uint8)
    return cpu_seconds(partial(ks.plan, X, y, cv=5, threads=1000, memory="4GB", **WIDE_GRID))


@dataclass(frozen=True)
class Estimate:
    """Jobs are cut to 25 planned seconds, so up to 2.4 times the plan keeps them to a minute."""

    name: str
    description: str
    data: Callable[[], ks.Data]
    settings: dict

    def check(self):
        return f"plans {ks.plan(self.data(), **self.settings).tasks} tasks"

    def measure(self):
        planned = 3600 * ks.plan(self.data(), threads=1, **self.settings).core_hours
        spent = cpu_seconds(partial(ks.sweep, self.data(), **self.settings))
        times, ratio = (f"{figure(spent)} CPU s", f"plan {figure(planned)} s"), spent / planned
        return Row(self.name, self.description, *times, f"{ratio:.2f}x", "2.4x", ratio <= 2.4)


MANY_ROWS = (2**19, 200), (10 * 2**19, 200)
MANY_QUERIES = (4096, 2**16), (4096, 10 * 2**16)
SQUARE, TALL = partial(stored, 2**14, 2000, 64), partial(stored, 2**19, 200)
ESTIMATES = {
    "euclidean": (SQUARE, {"k": range(1, 101), "cv": 5}),
    "powers": (SQUARE, {"p": [1, 1.5, 3, "inf"]}),
    "widths": (SQUARE, {"pca": range(1, 65)}),
    "subsets": (SQUARE, {"train_size": range(1000, 16000, 1000), "repeats": 20}),
    "global": (SQUARE, {"k": "all", "weights": "gaussian"}),
    "linear": (SQUARE, {"k": range(20, 101, 20), "regressor": "linear", "pca": 16}),
    "lsh": (SQUARE, {"search": "lsh"}),
    "stored": (TALL, WIDE_GRID),
}

WORKLOADS = [
    Stored("store-8GB", "10 queries, 8 GB of training rows in zarr", (7_815_168, 10, 256)),
    Stored("million-queries", "1,000,000 queries, 4096 training rows", (4096, 10**6, 32)),
    *(
        Budget(f"{name}-{what}", f"{cost} of ten times the {name}", limit, unit, partial(f, *sizes))
        for name, sizes in (("rows", MANY_ROWS), ("queries", MANY_QUERIES))
        for what, cost, limit, unit, f in (
            ("time", "CPU time", 11, "x", time_growth),
            ("memory", "added memory", 32, "bytes a row", memory_growth),
        )
    ),
    Budget("vast-plan", "planning 100,000,000 x 256 for 1000 threads", 10, "s", vast_plan_seconds),
    *(
        Estimate(f"estimate-{name}", "CPU time over the plan's", data, settings)
        for name, (data, settings) in ESTIMATES.items()
    ),
]

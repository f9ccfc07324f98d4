"""Measured memory, held to what ``plan`` says."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import zarr

import knnsweep as ks

SWEEPS = {
    "many rows": ((300_000, 20, 64), {"scale": "standard", "pca": [8, 64], "metric": "cosine"}),
    "one chunk": ((150_000, 20, 64), {"store_chunks": (150_000, 64)}),
    "by column": ((150_000, 20, 64), {"store_chunks": (150_000, 8)}),
    "many queries": ((50, 200_000, 64), {"k": 3, "scale": "minmax"}),
    "wide queries": ((2000, 24_000, 1024), {"k": 1, "metric": "cosine"}),
    "tree allowed for": ((200_000, 3000, 8), {"k": 3}),
    "deep lists": ((6000, 1500, 8), {"k": 400, "pca": range(3, 9), "chunks": 2000}),
    "wide fit": ((2000, 20, 900), {"pca": [5, 50]}),
    "subsets": ((10**6, 10, 2), {"train_size": [0.5, 0.7], "repeats": 2, "search": "brute"}),
    "global": ((8000, 500, 8), {"k": "all", "weights": "gaussian"}),
    "hashes": ((50_000, 50, 16), {"search": "lsh"}),
    "local planes": ((5000, 2000, 24), {"k": [60], "regressor": "linear"}),
    "predictions": ((200, 20_000, 4), {"k": range(1, 100), "keep": "predictions"}),
}


def peak_bytes(run):
    """numpy and numba both allocate where tracemalloc sees it."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", SWEEPS)
def test_peak_memory_is_within_the_plan_and_not_far_below(name, tmp_path, one_thread):
    (n_train, n_test, width), settings = SWEEPS[name][0], dict(SWEEPS[name][1])
    rng = np.random.default_rng(0)
    X, Q = (rng.random((rows, width), np.float32) for rows in (n_train, n_test))
    y, truth = (np.arange(rows) % 3 for rows in (n_train, n_test))
    chunks = settings.pop("store_chunks", (2**20 // width, width))
    stored = zarr.create_array(tmp_path, data=X, chunks=chunks, compressors=None)
    # Compiling and importing are no part of a task.
    ks.sweep(X[:1000], y[:1000], test=(Q[:20], truth[:20]), **settings)
    planned = ks.plan(stored, y, test=(Q, truth), **settings)
    peak = peak_bytes(lambda: ks.sweep(stored, y, test=(Q, truth), **settings))
    # The test rows were in memory before the measurement began.
    estimate = planned.task_bytes + planned.shared_bytes - Q.nbytes + planned.result_bytes
    assert estimate / 8 < peak <= estimate


def test_arrays_that_a_worker_could_not_hold_are_refused_before_they_are_sent():
    from distributed import Client

    X = np.broadcast_to(np.float32(0), (10**6, 256))
    quiet = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(processes=False, memory_limit="1.5GB", set_as_default=False, **quiet) as client,
        pytest.raises(ks.InputError, match=r"must hold 1\.0 GB .*Data\.to_zarr"),
    ):
        ks.plan(X, np.arange(len(X)) % 2, test=(X[:2], [0, 1]), client=client)


def test_a_store_four_times_the_budget_is_swept_within_it(tmp_path, monkeypatch, one_thread):
    budget, rows = 130e6, 2**16
    block = np.random.default_rng(0).random((rows, 64), np.float32)
    stored = zarr.create_array(
        tmp_path, shape=(32 * rows, 64), chunks=(rows // 16, 64), dtype="f4", compressors=None
    )
    for at in range(32):
        stored[at * rows : (at + 1) * rows] = block + np.float32(at)
    y, found = np.arange(32, dtype=np.uint8).repeat(rows), []
    planted = {"test": (stored[:: rows + 1], y[:: rows + 1]), "k": 1}
    ks.sweep(block[:99], y[:99], **planted)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=budget / 0.8))
    peak = peak_bytes(lambda: found.append(ks.sweep(stored, y, **planted)))
    assert stored.nbytes > 4 * budget > 4 * peak
    assert found[0].accuracy == 1

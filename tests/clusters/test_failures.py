"""What a running sweep does when its cluster misbehaves."""

import os
import signal

import dask
import pytest
from dask.utils import key_split
from distributed import Client, get_task_stream

import knnsweep as ks
from knnsweep.clusters.starting import connect
from knnsweep.engine import on_cluster
from knnsweep.errors import KnnsweepError
from tests.clusters.processes import (
    BIN,
    PATIENCE_SECONDS,
    in_background,
    other_knnsweep,
    until,
)
from tests.clusters.sweeps import GATED_GRID, GRID, arrays, assert_undisturbed


@pytest.fixture
def held_sweep(scheduler, processes, gate):
    """A sweep whose only worker waits at the gate."""
    processes.worker(scheduler.address)
    with Client(scheduler.address, timeout=3, set_as_default=False) as client:
        sweep = in_background(ks.sweep, *arrays(), client=client, **GATED_GRID)
        until(lambda: gate.held() or sweep.done())
        yield sweep


def test_tasks_have_readable_names_within_one_span_per_sweep():
    with connect(threads=2) as client:
        with get_task_stream(client) as stream:
            for _ in range(2):
                ks.sweep(*arrays(), client=client, **GRID)
        spans = client.cluster.scheduler.extensions["spans"].root_spans
        assert [span.name[0][:6] for span in spans] == ["sweep_"] * 2
    assert {key_split(task["key"]) for task in stream.data} == {"inputs", "search_and_vote"}


@pytest.mark.slow
def test_sweep_waits_for_a_successor_to_its_killed_worker(held_sweep, scheduler, processes, gate):
    processes.started[-1].kill()
    gate.open()
    processes.worker(scheduler.address)
    assert_undisturbed(held_sweep.result(PATIENCE_SECONDS), GATED_GRID)


@pytest.mark.slow
def test_killed_scheduler_is_reported(held_sweep, scheduler):
    scheduler.process.kill()
    with pytest.raises(KnnsweepError, match="Lost the connection to the dask scheduler"):
        held_sweep.result(PATIENCE_SECONDS)


@pytest.mark.slow
def test_killed_scheduler_is_one_message_on_the_command_line(scheduler, processes):
    client = processes.start(BIN / "knnsweep", "run", "digits", "--scheduler", scheduler.file)
    until(lambda: "Waiting for a worker" in client.output() or client.poll() is not None)
    scheduler.process.kill()
    assert client.wait(PATIENCE_SECONDS) == 1
    assert "knnsweep: error: Lost the connection" in client.output()
    assert "Traceback" not in client.output()


@pytest.mark.slow
def test_late_worker_of_another_version_stops_the_sweep(held_sweep, scheduler, processes):
    older = other_knnsweep(
        __init__=f"__path__.append({ks.__path__[0]!r})", version="__version__ = '0.0.1'"
    )
    processes.worker(scheduler.address, env=older)
    with pytest.raises(KnnsweepError, match=r"runs knnsweep 0\.0\.1"):
        held_sweep.result(PATIENCE_SECONDS)


@pytest.mark.slow
def test_task_that_kills_its_workers_is_reported(gate):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        connect(workers=1) as client,
    ):
        sweep = in_background(ks.sweep, *arrays(), client=client, **GATED_GRID)
        os.kill(until(gate.held)[0], signal.SIGKILL)
        with pytest.raises(KnnsweepError, match=r"died on the task search_and_vote.*memory"):
            sweep.result(PATIENCE_SECONDS)


def test_workers_paused_for_lack_of_memory_are_reported(scheduler, processes, monkeypatch):
    monkeypatch.setattr(on_cluster, "_QUIET_SECONDS", 0.01)
    always = {"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "0.001"}
    processes.worker(scheduler.address, "--memory-limit=4GB", env=always)
    with Client(scheduler.address) as client:
        until(
            lambda: [w["status"] for w in client.scheduler_info()["workers"].values()] == ["paused"]
        )
        with pytest.raises(KnnsweepError, match="Every worker has paused"):
            ks.sweep(*arrays(), client=client, **GRID)

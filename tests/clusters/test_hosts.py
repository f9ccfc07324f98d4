"""Workers that do not share the client's network or disk, by means of Linux namespaces."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from distributed import Client

import knnsweep as ks
from knnsweep.errors import KnnsweepError
from tests.clusters.processes import BIN, EXAMPLES, succeeds, until
from tests.clusters.sweeps import GATED_GRID, GRID, arrays, assert_undisturbed, write_data

pytestmark = pytest.mark.slow

HEAD = "10.77.0.1"
CLIENT = f"""
import knnsweep as ks
from knnsweep.clusters.starting import connect
from tests.clusters.sweeps import GATED_GRID, Gate, arrays

Gate(".")
with connect(scheduler="tcp://{HEAD}:8786") as client:
    client.wait_for_workers(2)
    ks.sweep(*arrays(), store="result.zarr", client=client, **GATED_GRID)
    print("workers left:", len(client.nthreads()))
"""


@pytest.fixture(autouse=True)
def namespaces(require):
    require(all(map(shutil.which, ("ip", "unshare"))), "iproute2 or unshare is not installed")
    require(os.geteuid() == 0, "namespaces need root")


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def hosts():
    """Three namespaces, joined by a bridge in the first and to nothing else."""
    head, *nodes = names = [f"knnsweep-{uuid4().hex[:8]}" for _ in range(3)]
    try:
        for name in names:
            ip(f"netns add {name}")
            ip(f"-n {name} link set lo up")
        ip(f"-n {head} link add switch up type bridge")
        ip(f"-n {head} address add {HEAD}/24 dev switch")
        for number, node in enumerate(nodes, start=2):
            ip(f"-n {head} link add port{number} type veth peer name eth0 netns {node}")
            ip(f"-n {head} link set port{number} master switch up")
            ip(f"-n {node} address add 10.77.0.{number}/24 dev eth0")
            ip(f"-n {node} link set eth0 up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def test_sweep_outlives_a_cut_link(hosts, processes, gate):
    head, *nodes = [("ip", "netns", "exec", name) for name in hosts]
    processes.start(*head, BIN / "dask", "scheduler", f"--host={HEAD}", "--no-dashboard")
    for number, node in enumerate(nodes, start=2):
        processes.worker(f"tcp://{HEAD}:8786", under=node, host=f"10.77.0.{number}")
    until(lambda: "Registered to" in processes.started[-1].output())
    checkout = {"PYTHONPATH": str(EXAMPLES.parent)}
    client = processes.start(*head, sys.executable, "-c", CLIENT, env=checkout)
    until(lambda: len(gate.held()) == 2 or client.poll() is not None)
    ip(f"-n {hosts[0]} link set port3 down")
    gate.open()
    assert "workers left: 1" in succeeds(client)
    assert_undisturbed(ks.open_results("result.zarr"), GATED_GRID)


def test_worker_with_another_disk_takes_arrays_and_named_sets_but_names_a_store(
    scheduler, processes, monkeypatch
):
    private = Path("private").absolute()
    private.mkdir()
    monkeypatch.setenv("KNNSWEEP_CACHE", str(private))
    hiding = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', private)
    processes.worker(scheduler.address, under=hiding)
    with Client(scheduler.address, set_as_default=False) as client:
        assert_undisturbed(ks.sweep(*arrays(), client=client, **GRID))
        digits = ks.sweep(ks.load("digits"), k=1, client=client)
        assert digits.accuracy.equals(ks.sweep(ks.load("digits"), k=1).accuracy)
        stored = ks.load(write_data(private / "data.zarr"))
        with pytest.raises(KnnsweepError, match=f"cannot see {private}/data.zarr"):
            ks.sweep(stored, client=client, **GRID)

import os
import socket
import threading
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security

from knnsweep.clusters import starting
from knnsweep.clusters.starting import connect
from knnsweep.errors import InputError, KnnsweepError


def listening(process):
    sockets = [s for p in (process, *process.children(recursive=True)) for s in p.net_connections()]
    return {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}


@pytest.mark.parametrize("size", [{}, pytest.param({"workers": 2}, marks=pytest.mark.slow)])
def test_local_cluster_listens_on_loopback_only_and_leaves_nothing_behind(size):
    me = psutil.Process()
    before = listening(me)
    with connect(**size) as client:
        opened = listening(me) - before
        dashboard = client.scheduler_info()["services"]["dashboard"]
        assert len(client.nthreads()) == size.get("workers", 1)
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert dashboard in {address.port for address in opened}
    assert not opened & listening(me)


def test_memory_limit_applies_to_a_process_of_its_own():
    with connect(memory_limit="3GB") as client:
        (worker,) = client.scheduler_info()["workers"].values()
        assert worker["memory_limit"] == 3e9
        assert client.submit(os.getpid).result() != os.getpid()


def test_local_scheduler_refuses_other_credentials():
    with connect() as client:
        with pytest.raises(OSError, match="certificate"):
            Client(client.scheduler.address, security=Security.temporary(), timeout=2)
        assert client.submit(abs, -1).result() == 1


def test_two_local_clusters_get_a_dashboard_each_without_a_warning():
    with connect() as first, connect() as second:
        assert first.dashboard_link != second.dashboard_link


def test_interruption_does_not_wait_for_a_running_task(monkeypatch):
    started, release, finished = (threading.Event() for _ in range(3))

    def task():
        started.set()
        release.wait(20)
        finished.set()

    # Events cannot be pickled, but a worker in this process can find the task by its name.
    monkeypatch.setattr(starting, "task", task, raising=False)
    with pytest.raises(KeyboardInterrupt), connect() as client:
        _running = client.submit(lambda: starting.task())
        started.wait()
        raise KeyboardInterrupt
    assert not finished.is_set()
    release.set()


def test_joins_by_address_or_file_and_leaves_the_scheduler_running(scheduler):
    for name in (scheduler.address, scheduler.file, scheduler.address.removeprefix("tcp://")):
        with connect(scheduler=name) as client:
            assert client.scheduler.address == scheduler.address


def test_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(starting, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(KnnsweepError, match=f"answered at {address}"), connect(address):
            pass


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"scheduler": "missing.json"}, "neither a scheduler file nor an address"),
        ({"scheduler": "other.json"}, "holds no scheduler address"),
        ({"scheduler": "other.json", "cluster": "c.yaml"}, "scheduler and cluster cannot"),
        ({"cluster": "c.yaml", "workers": 2}, "cluster and workers cannot"),
        ({"workers": 0}, "workers=0"),
        ({"threads": 1.5}, "threads=1.5"),
        ({"memory_limit": "plenty"}, "such as '4GB'"),
        ({"memory_limit": "4"}, "at least 500MB"),
    ],
)
def test_bad_choice_is_refused(choice, message):
    Path("other.json").write_text("[]")
    with pytest.raises(InputError, match=message), connect(**choice):
        pass

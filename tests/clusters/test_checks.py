import dask
import pytest
from distributed import Client, LocalCluster

from knnsweep.clusters import checks
from knnsweep.clusters.checks import check_workers
from knnsweep.clusters.starting import connect
from knnsweep.errors import KnnsweepError, did_you_mean
from tests.clusters.processes import NO_KNNSWEEP, PATIENCE_SECONDS, other_knnsweep, until


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, processes=False, **loopback)


def test_healthy_cluster_is_asked_once_and_silently(monkeypatch):
    with connect() as client:
        check_workers(client, pytest.fail)
        monkeypatch.setattr(client, "run", pytest.fail)
        monkeypatch.setattr(client, "run_on_scheduler", pytest.fail)
        check_workers(client, pytest.fail)


def test_first_worker_is_awaited_and_a_late_one_of_another_version_is_named(scheduler, processes):
    said = []

    def start_worker(message):
        said.append(message)
        processes.worker(scheduler.address)

    with Client(scheduler.address) as client:
        check_workers(client, start_worker)
        assert said == [f"Waiting for a worker to join the scheduler at {scheduler.address}."]
        (good,) = client.nthreads()
        processes.worker(scheduler.address, env=other_knnsweep(version="__version__ = '0.0.1'"))
        client.wait_for_workers(2)
        (bad,) = set(client.nthreads()) - {good}
        with pytest.raises(KnnsweepError, match=f"worker at {bad} runs knnsweep 0.0.1"):
            check_workers(client, pytest.fail)


def test_worker_without_knnsweep_is_named(scheduler, processes):
    processes.worker(scheduler.address, env=other_knnsweep(**NO_KNNSWEEP))
    with Client(scheduler.address) as client, pytest.raises(KnnsweepError, match="cannot import"):
        check_workers(client, print)


def test_late_worker_that_dies_on_its_first_task_is_named(scheduler, processes):
    said = []
    processes.worker(scheduler.address)
    with Client(scheduler.address) as client:
        check_workers(client, print)
        _task = client.submit(did_you_mean, "a", [], resources={"late": 1})
        broken = other_knnsweep(**NO_KNNSWEEP)
        processes.worker(scheduler.address, "--resources=late=1", env=broken).wait(PATIENCE_SECONDS)
        until(lambda: len(client.nthreads()) == 1)
        until(lambda: check_workers(client, said.append) or said)
    assert "Check that it can import knnsweep" in said[0]


def test_scheduler_of_another_version_is_named(monkeypatch):
    monkeypatch.setattr(checks, "__version__", "99")
    with connect() as client, pytest.raises(KnnsweepError, match=r"scheduler at .* knnsweep 99"):
        check_workers(client, pytest.fail)


def test_adaptive_cluster_with_no_workers_is_made_to_start_one():
    with local_cluster(0) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        check_workers(client, print)
        assert len(client.nthreads()) == 1


def test_worker_that_is_yet_to_start_is_not_said_to_have_ended():
    said = []
    with local_cluster(0) as cluster, Client(cluster) as client:
        cluster.worker_spec.update(cluster.new_worker_spec())
        check_workers(client, lambda message: (said.append(message), cluster.scale(1)))
        assert said == [
            f"Waiting for a worker to join the scheduler at {cluster.scheduler_address}."
        ]


def test_cluster_whose_workers_have_all_ended_is_reported():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10ms"}),
        local_cluster(1) as cluster,
        Client(cluster) as client,
    ):
        cluster.sync(cluster.workers[0].close)
        with pytest.raises(KnnsweepError, match="workers have ended"):
            check_workers(client, print)


def test_scheduler_that_dies_during_the_wait_is_reported(scheduler):
    with (
        Client(scheduler.address, timeout=1) as client,
        pytest.raises(KnnsweepError, match="Lost the connection"),
    ):
        check_workers(client, lambda message: scheduler.process.kill())

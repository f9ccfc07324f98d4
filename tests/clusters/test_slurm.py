import subprocess
from pathlib import Path

import dask
import pytest

from knnsweep.clusters.checks import check_workers
from knnsweep.clusters.starting import connect
from knnsweep.errors import KnnsweepError
from tests.clusters.processes import cluster_file, until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("slurm")]


@pytest.fixture
def quick_replacement():
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "3s"}):
        yield


def jobs(*filters):
    command = ["squeue", "--noheader", "--format=%i", *filters]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_queued_job_is_awaited_visibly_and_cancelled_at_the_end():
    said = []

    def release(message):
        said.append(message)
        subprocess.run(["scontrol", "release", *jobs()], check=True)

    with connect(cluster=cluster_file("slurm", job_extra_directives=["--hold"])) as client:
        check_workers(client, release)
        assert said == [f"Waiting for 1 job(s) in the queue to start ({jobs()[0]})."]
        assert [address[:6] for address in client.nthreads()] == ["tls://"]
        assert client.dashboard_link.startswith("http://127.0.0.1:")
        (keys,) = Path().glob(".knnsweep-tls-*")
        assert keys.stat().st_mode & 0o077 == 0
    until(lambda: not jobs())
    assert not keys.exists()


def test_job_that_dies_at_start_is_reported_with_its_log():
    with (
        connect(cluster=cluster_file("slurm", python="/absent/python")) as client,
        pytest.raises(KnnsweepError, match=r"(?s)Job \d+ ended.*/absent/python: No such file"),
    ):
        check_workers(client, print)


def test_refused_job_is_reported_in_the_words_of_slurm():
    with (
        pytest.raises(KnnsweepError, match="invalid partition specified: absent"),
        connect(cluster=cluster_file("slurm", queue="absent")),
    ):
        pass


def test_worker_retires_before_its_walltime_and_is_replaced(quick_replacement):
    with connect(cluster=cluster_file("slurm", walltime="00:01:00", max_jobs=1)) as client:
        check_workers(client, print)
        (first,) = jobs()
        until(lambda: not client.nthreads())
        check_workers(client, print)
        assert first in jobs("--states=COMPLETED")
        assert len(jobs("--states=RUNNING")) == 1

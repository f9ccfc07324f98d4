import subprocess
import time
from pathlib import Path

import dask
import pytest

import knnsweep as ks
from knnsweep.clusters.checks import check_workers
from knnsweep.clusters.starting import connect
from knnsweep.errors import KnnsweepError
from tests.clusters.processes import (
    BIN,
    EXAMPLES,
    PATIENCE_SECONDS,
    cluster_file,
    in_background,
    succeeds,
    until,
)
from tests.clusters.sweeps import FLAGS, GATED_GRID, arrays, assert_undisturbed, write_data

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


def test_sweep_outlives_the_cancelling_of_its_only_job(gate, quick_replacement):
    with connect(cluster=cluster_file("slurm", max_jobs=1)) as client:
        sweep = in_background(ks.sweep, *arrays(), client=client, **GATED_GRID)
        until(lambda: gate.held() or sweep.done())
        (first,) = jobs()
        subprocess.run(["scancel", first], check=True)
        until(lambda: first not in jobs())
        gate.open()
        result = sweep.result(PATIENCE_SECONDS)
    assert_undisturbed(result, GATED_GRID)


def test_jobs_are_added_while_work_is_waiting_up_to_the_limit():
    with connect(cluster=cluster_file("slurm", max_jobs=3)) as client:
        _backlog = client.map(time.sleep, [1] * 1000, pure=False)
        until(lambda: len(client.nthreads()) == 3)
        assert len(jobs("--states=PENDING,RUNNING")) == 3
    until(lambda: not jobs())


def test_client_runs_as_a_job(processes):
    arguments = (write_data("data.zarr"), *FLAGS, "--cluster", cluster_file("slurm"))
    script = EXAMPLES / "client.sbatch"
    succeeds(processes.start("sbatch", "--wait", script, *arguments, "-o", "result.zarr"))
    assert_undisturbed(ks.open_results("result.zarr"))
    until(lambda: not jobs())


def test_terminated_client_has_shown_the_wait_and_leaves_no_job(processes):
    file = cluster_file("slurm", job_extra_directives=["--hold"])
    client = processes.start(BIN / "knnsweep", "run", "digits", "--cluster", file, "-o", "r.zarr")
    until(lambda: "in the queue" in client.output() or client.poll() is not None)
    client.terminate()
    assert client.wait(PATIENCE_SECONDS) == 143
    assert "resume" in client.output()
    assert "Traceback" not in client.output()
    assert not jobs()
    assert not list(Path().glob(".knnsweep-tls-*"))

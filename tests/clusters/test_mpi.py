import shutil
import sys

import pytest

import knnsweep as ks
from tests.clusters.processes import BIN, PATIENCE_SECONDS, cluster_file, succeeds
from tests.clusters.sweeps import FLAGS, assert_undisturbed, write_data

pytestmark = pytest.mark.slow

DESCRIBE = """
from knnsweep.clusters.starting import connect
with connect(cluster="mpi.yaml") as client:
    print("workers:", [address[:15] for address in client.nthreads()])
"""


@pytest.fixture
def mpiexec(require, processes):
    launcher = shutil.which("mpiexec.gforker", path=BIN)
    require(launcher, "the mpich package is not installed")
    cluster_file("mpi")
    return lambda ranks, *command: processes.start(
        launcher, "-n", ranks, *command, env={"FI_PROVIDER": "shm"}
    )


def test_ranks_form_one_cluster_over_tls_and_all_end_quietly(mpiexec):
    output = succeeds(mpiexec(4, sys.executable, "-c", DESCRIBE))
    assert output == "workers: ['tls://127.0.0.1', 'tls://127.0.0.1']\n"


def test_too_few_ranks_are_refused(mpiexec):
    launch = mpiexec(2, sys.executable, "-c", DESCRIBE)
    assert launch.wait(PATIENCE_SECONDS) != 0
    assert "at least 3 ranks" in launch.output()


def test_command_line_sweeps_under_mpi(mpiexec):
    command = (BIN / "knnsweep", "run", write_data("data.zarr"), *FLAGS, "--cluster", "mpi.yaml")
    output = succeeds(mpiexec(4, *command, "-o", "result.zarr"))
    assert output.count("Dashboard:") == 1
    assert_undisturbed(ks.open_results("result.zarr"))


def test_mistake_on_the_client_ends_every_rank(mpiexec):
    launch = mpiexec(3, BIN / "knnsweep", "run", "absent.csv", "--cluster", "mpi.yaml")
    assert launch.wait(PATIENCE_SECONDS) != 0
    assert launch.output().count("knnsweep: error") == 1
    assert "Traceback" not in launch.output()

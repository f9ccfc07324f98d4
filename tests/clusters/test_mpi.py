import shutil
import sys

import pytest

from tests.clusters.processes import BIN, PATIENCE_SECONDS, cluster_file, succeeds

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

"""Real servers on loopback, each started for the tests that ask for it."""

import gc
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
import yaml

from knnsweep.axes.metrics import METRICS
from tests.clusters.processes import BIN, Processes, free_port, until
from tests.clusters.sweeps import Gate

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def gate(tmp_path):
    yield (made := Gate(tmp_path))
    made.open()
    del METRICS["gated"]


@pytest.fixture
def scheduler(processes):
    """The address of a scheduler in a process of its own, with no workers."""
    file = Path("scheduler.json")
    flags = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    process = processes.start(BIN / "dask", "scheduler", *flags, "--scheduler-file", file)
    until(lambda: file.exists() and file.stat().st_size)
    address = yaml.safe_load(file.read_text())["address"]
    return SimpleNamespace(address=address, file=file, process=process)


@pytest.fixture(scope="module")
def slurm(require):
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    require(all(map(shutil.which, programs)), "SLURM and munge are not installed")
    require(os.geteuid() == 0, "slurmd needs root")
    with (
        tempfile.TemporaryDirectory() as name,  # short, as a socket's path must be
        pytest.MonkeyPatch.context() as patch,
        Processes(folder := Path(name)) as daemons,
    ):
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        daemons.start("munged", "-F", "--force", f"--socket={folder}/munge.socket", *files)
        until((folder / "munge.socket").exists)
        conf = SLURM_CONF.format(
            host=socket.gethostname().split(".")[0],
            folder=folder,
            controller_port=free_port(),
            node_port=free_port(),
        )
        (folder / "slurm.conf").write_text(conf)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        daemons.start("slurmctld", "-D")
        daemons.start("slurmd", "-D")
        until(lambda: subprocess.getoutput("sinfo --noheader --format=%T") == "idle")
        yield
        subprocess.run(["scancel", "--partition=main"], check=True)
        until(lambda: not subprocess.getoutput("squeue --noheader"))


@pytest.fixture
def s3(require, processes, tmp_path, monkeypatch):
    """An empty bucket on MinIO. The environment holds its credentials, as a user's would."""
    require(shutil.which("minio"), "MinIO is not installed")
    import s3fs

    port, secret = free_port(), secrets.token_hex(16)
    server = {"ROOT_USER": "tester", "ROOT_PASSWORD": secret, "UPDATE": "off", "BROWSER": "off"}
    processes.start(
        *("minio", "server", f"--address=127.0.0.1:{port}", "--certs-dir=certs", tmp_path / "s3"),
        env={f"MINIO_{name}": value for name, value in server.items()},
    )
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    client = {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": secret,
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in client.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    until(lambda: _is_ready(f"{client['ENDPOINT_URL']}/minio/health/cluster"))
    files = s3fs.S3FileSystem(use_listings_cache=False)
    files.mkdir("my-bucket")
    yield SimpleNamespace(url="s3://my-bucket", files=files, secret=secret)
    # Cached file systems would keep this server's address. s3fs leaves some unclosed.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        s3fs.S3FileSystem.clear_instance_cache()
        gc.collect()


def _is_ready(url):
    try:
        with urlopen(url, timeout=5):
            return True
    except OSError:
        return False

"""The batch systems that dask-jobqueue submits to, and what became of the jobs."""

import getpass
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Queue:
    """One batch system."""

    cluster_class: str  # in dask_jobqueue
    list_jobs: tuple[str, ...]  # given a user's name, prints a line per unfinished job, id first
    walltime: str = "{hours:02}:{minutes:02}:{seconds:02}"


QUEUES = {
    "slurm": Queue("SLURMCluster", ("squeue", "--all", "--noheader", "--format=%i", "--user")),
    "pbs": Queue("PBSCluster", ("qselect", "-s", "EHQRTW", "-u")),
    "sge": Queue("SGECluster", ("qstat", "-u")),
    "lsf": Queue("LSFCluster", ("bjobs", "-u"), walltime="{hours:02}:{minutes:02}"),
}


def queue_of(cluster: object) -> Queue | None:
    """The batch system behind a dask cluster, if it has one."""
    ancestors = {ancestor.__name__ for ancestor in type(cluster).__mro__}
    return next((queue for queue in QUEUES.values() if queue.cluster_class in ancestors), None)


def unfinished_jobs(queue: Queue) -> set[str] | None:
    """The ids of this user's queued and running jobs; None if the batch system does not answer."""
    command = [*queue.list_jobs, getpass.getuser()]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return set(re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE))


def log_tail(job: Any, lines: int = 8) -> str:
    """The end of a job's log, or where to look if it left none."""
    folder = Path(job.log_directory or ".").absolute()
    # name-12.err (SLURM, LSF), name.e12 (SGE, PBS), 12.server.ER (PBS Pro)
    name = re.compile(rf".*-{job.job_id}\.(err|out)|.*\.[eo]{job.job_id}|{job.job_id}\..*(ER|OU)")
    logs = [path for path in folder.glob("*") if name.fullmatch(path.name) and path.stat().st_size]
    if not logs:
        return f"It left no log in {folder}. Can the nodes write there?"
    log = min(logs)  # errors sort before output under each naming
    tail = log.read_text(errors="replace").splitlines()[-lines:]
    return "\n  ".join([f"{log} ends with:", *tail])

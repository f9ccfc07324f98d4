"""Workers as jobs of a batch system, through dask-jobqueue."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask_jobqueue
from dask_jobqueue.core import Job, JobQueueCluster
from distributed import Security, Status

from knnsweep.clusters.queues import Queue
from knnsweep.clusters.settings import DASHBOARD_ADDRESS, require_count, require_memory
from knnsweep.errors import InputError, KnnsweepError

REQUIRED = ("cores", "memory", "walltime", "max_jobs")
_OPTIONAL = ("min_jobs", "scheduler_options", "shared_temp_directory")
# One worker process per job: dask replaces a lost job only then, and threads use every core.
_FIXED = {"self", "scheduler", "name", "processes", "protocol", "security", "config_name"}
_LIST_SETTINGS = ("job_extra_directives", "job_script_prologue", "worker_extra_args")
# A place in the queue is slow to win back, so a worker outlasts the lulls between stages.
IDLE_SECONDS = 60
LONGEST_MARGIN_SECONDS = 600


def setting_names(queue: Queue) -> set[str]:
    """The keys that a cluster file for this batch system may hold."""
    job_class = getattr(dask_jobqueue, queue.cluster_class).job_cls
    keywords = {
        parameter.name
        for ancestor in (Job, job_class)
        for parameter in inspect.signature(ancestor).parameters.values()
        if parameter.kind is not parameter.VAR_KEYWORD
    }
    return (keywords - _FIXED) | {*REQUIRED, *_OPTIONAL}


@contextmanager
def batch_cluster(queue: Queue, settings: dict[str, Any]) -> Iterator[JobQueueCluster]:
    """A scheduler in this process, and jobs that follow its load and are cancelled on exit."""
    _validate(settings)
    with _key_folder(settings.get("shared_temp_directory") or ".") as folder:
        security = _temporary_security(Path(folder))
        try:
            cluster = getattr(dask_jobqueue, queue.cluster_class)(
                security=security, **job_options(queue, settings)
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise KnnsweepError(f"Cannot start the cluster: {error}") from error
        with cluster:
            _submit_first_job(cluster)
            cluster.adapt(
                minimum_jobs=settings.get("min_jobs", 1),
                maximum_jobs=settings["max_jobs"],
                interval="1s",
                wait_count=IDLE_SECONDS,
            )
            yield cluster


def job_options(queue: Queue, settings: dict[str, Any]) -> dict[str, Any]:
    """The keywords of the dask-jobqueue cluster for a file's settings."""
    walltime = _walltime_seconds(settings["walltime"])
    margin = min(walltime // 5, LONGEST_MARGIN_SECONDS)
    # Staggered, so that workers which started together can hand their data to each other.
    retirement = ["--lifetime", f"{walltime - margin}s", "--lifetime-stagger", f"{margin // 3}s"]
    given = {key: value for key, value in settings.items() if key not in ("min_jobs", "max_jobs")}
    return {
        "job_name": "knnsweep",
        "log_directory": "knnsweep-logs",
        **given,
        "processes": 1,
        "walltime": queue.walltime.format(
            hours=walltime // 3600, minutes=walltime // 60 % 60, seconds=walltime % 60
        ),
        "worker_extra_args": retirement + given.get("worker_extra_args", []),
        "scheduler_options": {
            "dashboard_address": DASHBOARD_ADDRESS,
            **given.get("scheduler_options", {}),
        },
    }


def _validate(settings: dict[str, Any]) -> None:
    if missing := [key for key in REQUIRED if key not in settings]:
        raise InputError(f"The cluster file must also give {', '.join(missing)}.")
    fewest, most = settings.get("min_jobs", 1), settings["max_jobs"]
    require_count("cores", settings["cores"])
    require_count("min_jobs", fewest)
    require_count("max_jobs", most)
    if fewest > most:
        raise InputError(f"min_jobs={fewest} must be at most max_jobs={most}.")
    require_memory("memory", settings["memory"])
    _walltime_seconds(settings["walltime"])
    if not isinstance(settings.get("scheduler_options", {}), dict):
        raise InputError("scheduler_options must be a mapping, such as {interface: eth0}.")
    for name in _LIST_SETTINGS:
        lines = settings.get(name, [])
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise InputError(f'{name} must be a list of strings, such as ["first", "second"].')


def _walltime_seconds(walltime: object) -> int:
    """One spelling serves every batch system: they disagree on what "30" and "1:30" mean."""
    match = re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d)", str(walltime))
    seconds = 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3]) if match else 0
    if seconds < 60:
        raise InputError(
            f'walltime={walltime!r} must be "hours:minutes:seconds" in quotes, such as '
            '"02:00:00", and at least a minute.'
        )
    return seconds


def _key_folder(parent: str) -> TemporaryDirectory[str]:
    """A folder that the jobs can see and only this user can open."""
    try:
        return TemporaryDirectory(prefix=".knnsweep-tls-", dir=Path(parent).expanduser().absolute())
    except OSError as error:
        raise KnnsweepError(
            f"Cannot put the jobs' temporary credentials in {Path(parent).absolute()}: "
            f"{error.strerror}. Set shared_temp_directory to a folder that the nodes share."
        ) from error


def _temporary_security(folder: Path) -> Security:
    """dask-jobqueue would write these files too, but leaves removing them to the collector."""
    security = Security.temporary()
    for field in ("tls_ca_file", "tls_worker_cert", "tls_worker_key"):
        (folder / field).write_text(getattr(security, field))
        setattr(security, field, str(folder / field))
    return security


def _submit_first_job(cluster: JobQueueCluster) -> None:
    """Submit in the foreground: `scale` and `adapt` only log a refusal, and try again for ever."""

    async def submit() -> str | None:
        cluster.worker_spec.update(cluster.new_worker_spec())
        try:
            await cluster
        except (OSError, RuntimeError, ValueError) as error:
            for job in cluster.workers.values():
                job.status = Status.failed  # or closing the cluster fails an assertion
            return str(error)
        return None

    if refusal := cluster.sync(submit):
        raise KnnsweepError(f"The batch system did not accept a job. {refusal.strip()}")

"""Waiting for a cluster's first worker, for as long as one can still come."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
from dask.utils import parse_timedelta
from distributed import Client, SpecCluster, Status

from knnsweep.clusters.queues import Queue, log_tail, queue_of, unfinished_jobs
from knnsweep.errors import KnnsweepError

POLL_SECONDS = 0.1
# Asking a batch system is costly for all its users, so the pauses double up to this.
LONGEST_PAUSE_SECONDS = 30.0


class _Outlook(NamedTuple):
    may_come: bool
    message: str
    """What is awaited, or else why no worker can come."""


def wait_for_workers(
    client: Client, on_wait: Callable[[str], None], meanwhile: Callable[[], None]
) -> None:
    """Return once a worker has joined; raise when all that were started have ended."""
    # An adaptive cluster asks for a worker only while it has a task.
    demand = client.submit(int, key=f"await_worker-{client.id}")
    pause, said, ended_at = 1.0, "", None
    try:
        while True:
            meanwhile()
            may_come, message = _outlook(client)
            if may_come:
                ended_at = None
            else:
                ended_at = ended_at or time.monotonic()
                if time.monotonic() - ended_at >= _replacement_seconds(client):
                    raise KnnsweepError(message)
                message, pause = "Waiting for workers that ended to be replaced.", 2.0
            if message != said:
                on_wait(message)
                said = message
            if _joins_within(client, pause):
                return
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    finally:
        demand.release()


def scheduler_events(client: Client, action: str) -> list[dict[str, Any]]:
    """What the scheduler has logged of one action, such as "add-worker"."""
    return [event for _, event in client.get_events("all") if event.get("action") == action]


def _joins_within(client: Client, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not client.nthreads():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _outlook(client: Client) -> _Outlook:
    """Only a cluster that this process started can tell that its workers have ended."""
    cluster = client.cluster
    if isinstance(cluster, SpecCluster) and cluster.worker_spec:
        started = list(cluster.workers.values())
        if queue := queue_of(cluster):
            return _outlook_of_jobs(client, queue, [job for job in started if job.job_id])
        none_runs = all(worker.status in (Status.closed, Status.failed) for worker in started)
        if none_runs and (started or _ever_had_workers(client)):
            return _Outlook(False, "All of the cluster's workers have ended.")
    address = client.scheduler.address
    return _Outlook(True, f"Waiting for a worker to join the scheduler at {address}.")


def _outlook_of_jobs(client: Client, queue: Queue, jobs: list[Any]) -> _Outlook:
    if not jobs and _ever_had_workers(client):
        return _Outlook(
            False,
            "All of the cluster's jobs have ended. Use cluster.adapt() to have them replaced.",
        )
    if not jobs:
        return _Outlook(True, "Waiting for jobs to be submitted.")
    unfinished = unfinished_jobs(queue)
    waiting = sorted(job.job_id for job in jobs if unfinished is None or job.job_id in unfinished)
    if waiting:
        ids = ", ".join(waiting[:5]) + (", ..." if len(waiting) > 5 else "")
        return _Outlook(True, f"Waiting for {len(waiting)} job(s) in the queue to start ({ids}).")
    return _Outlook(
        False,
        f"Job {jobs[-1].job_id} ended without giving the sweep a worker, and no other job is left "
        f"in the queue. {log_tail(jobs[-1])}",
    )


def _ever_had_workers(client: Client) -> bool:
    return bool(scheduler_events(client, "add-worker"))


def _replacement_seconds(client: Client) -> float:
    """How long dask may take to replace a lost worker. One that never joined is never replaced."""
    if not _ever_had_workers(client):
        return 0.0
    return 2 * parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))

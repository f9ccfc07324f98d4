"""Waiting for a cluster's first worker, for as long as one can still come."""

import time
from collections.abc import Callable
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client, SpecCluster, Status

from knnsweep.clusters.queues import last_words, queue_of, unfinished_jobs
from knnsweep.errors import KnnsweepError

POLL_SECONDS = 0.1
# Asking a batch system is costly for all its users, so the pauses double up to this.
LONGEST_PAUSE_SECONDS = 30.0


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
            alive, message = _prospects(client)
            if alive:
                ended_at = None
            else:
                ended_at = ended_at or time.monotonic()
                if time.monotonic() - ended_at >= _replacement_seconds(client):
                    raise KnnsweepError(message)
                message, pause = "Waiting for workers that ended to be replaced.", 2.0
            if message != said:
                on_wait(said := message)
            if _joins_within(client, pause):
                return
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    finally:
        demand.release()


def _joins_within(client: Client, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not client.nthreads():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _prospects(client: Client) -> tuple[bool, str]:
    """Whether a worker may still come, and what to tell the user."""
    cluster = client.cluster
    if isinstance(cluster, SpecCluster) and cluster.worker_spec:
        started = list(cluster.workers.values())
        if queue_of(cluster):
            return _job_prospects(client, [job for job in started if job.job_id])
        if all(worker.status in (Status.closed, Status.failed) for worker in started):
            return _nothing_ended(client, started), "All of the cluster's workers have ended."
    return True, f"Waiting for a worker to join the scheduler at {client.scheduler.address}."


def _nothing_ended(client: Client, started: list[Any]) -> bool:
    return not started and not _ever_had_workers(client)


def _job_prospects(client: Client, jobs: list[Any]) -> tuple[bool, str]:
    if not jobs:
        return _nothing_ended(client, jobs), _no_jobs(client)
    queue = queue_of(client.cluster)
    unfinished = unfinished_jobs(queue) if queue else None
    waiting = sorted(job.job_id for job in jobs if unfinished is None or job.job_id in unfinished)
    if waiting:
        ids = ", ".join(waiting[:5]) + (", ..." if len(waiting) > 5 else "")
        return True, f"Waiting for {len(waiting)} job(s) in the queue to start ({ids})."
    job = jobs[-1]
    return False, (
        f"Job {job.job_id} ended without giving the sweep a worker, and no other job is left in "
        f"the queue. {last_words(job)}"
    )


def _no_jobs(client: Client) -> str:
    if _ever_had_workers(client):
        return "All of the cluster's jobs have ended. Use cluster.adapt() to have them replaced."
    return "Waiting for jobs to be submitted."


def _ever_had_workers(client: Client) -> bool:
    return any(event.get("action") == "add-worker" for _, event in client.get_events("all"))


def _replacement_seconds(client: Client) -> float:
    """How long dask may take to replace a lost worker. One that never joined is never replaced."""
    if not _ever_had_workers(client):
        return 0.0
    return 2 * parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))

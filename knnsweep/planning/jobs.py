"""Cutting batches into jobs that keep every worker busy."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from knnsweep.method.batch import Batch
from knnsweep.method.spaces import FAN_IN
from knnsweep.method.totals import query_range
from knnsweep.method.training import FITS_KEPT
from knnsweep.planning.costs import Workload
from knnsweep.planning.demand import Demand
from knnsweep.planning.fits import fitted_bytes
from knnsweep.planning.sizing import Resources, SizedBatch, after_sharing, size_batch
from knnsweep.planning.storage import Storage
from knnsweep.planning.units import MEGABYTE

LONGEST_JOB_SECONDS = 25.0
"""So that an interruption loses under a minute, even where the estimate is half the truth."""
MOST_JOBS = 200_000
"""The client lists every job, so past this many they grow longer."""
_USUAL_JOB_SECONDS, _SHORTEST_JOB_SECONDS, _WORTH_A_THREAD_SECONDS = 8.0, 0.25, 0.002
_SHORTEST_SHARD_SECONDS, _SHARD_WASTE = 2.0, 0.04
_USUAL_QUERY_BYTES, _MOST_QUERY_BYTES = 16 * MEGABYTE, 256 * MEGABYTE
# Just under a job for each thread, so that rounding up does not double their number.
_JOBS_PER_THREAD = 0.95


class Piece(NamedTuple):
    batch: Batch
    block_rows: int


class Job(NamedTuple):
    """One dask task, or with shards a tree of them: some batches over one range of queries."""

    pieces: tuple[Piece, ...]
    part: tuple[int, int]
    """The (level, index) of the query range."""
    shards: int
    seconds: float
    peak_bytes: int


def cut_jobs(
    wanted: Mapping[tuple[int, int], Sequence[Batch]],
    lengths: Mapping[str, int],
    storage: Storage,
    demand: Demand,
    resources: Resources,
) -> list[Job]:
    """Jobs for the batches wanted on each query range. ``lengths`` has each query set's rows."""
    if not wanted:
        return []
    resources = after_sharing(resources, storage)
    spaces = {batch.space for batches in wanted.values() for batch in batches}
    kept = sum(nlargest(FITS_KEPT, map(fitted_bytes, spaces)))
    sized = []
    for part, batches in wanted.items():
        loads = (Workload.of(batch, storage, demand, lengths[batch.source]) for batch in batches)
        sized += [size_batch(load, part, resources, kept) for load in loads]
    total = sum(item.seconds for item in sized)
    usual = _usual_seconds(total, sum(item.voting for item in sized), resources.threads)
    jobs = [job for item in sized for job in _divide(item, total, usual, resources)]
    packed = _pack(jobs, min(usual, total / (2 * resources.threads)))
    return [job for job in packed if _has_rows(job, lengths)]


def _usual_seconds(total: float, voting: float, threads: int) -> float:
    """Of a job. Votes make jobs longer, not more numerous, until they reach the limit."""
    searching = total - voting
    search_per_job = min(max(searching / (4 * threads), _SHORTEST_JOB_SECONDS), _USUAL_JOB_SECONDS)
    return min(search_per_job * total / max(searching, 1e-9), LONGEST_JOB_SECONDS)


def _divide(item: SizedBatch, total: float, usual: float, resources: Resources) -> Iterator[Job]:
    """Halve the query range while that pays. What is still too long is cut on the training side."""
    share, bytes_per_row = item.seconds / total, item.memory.per_row
    count = max(
        _jobs_for_balance(item, usual),
        _jobs_for_saving(item, resources),
        _jobs_for_threads(item, resources.threads * share),
    )
    count = min(count, share * MOST_JOBS / 2)
    halvings = _halvings(item, count, bytes_per_row, resources)
    shards = _shards(item, halvings, total, resources)
    if shards > 1:
        # A merge holds its lists, their result and a copy of one.
        bytes_per_row += (min(shards, FAN_IN) + 1) * item.memory.lists_per_row
        halvings = _halvings(item, count, bytes_per_row, resources)
        shards = _shards(item, halvings, total, resources)

    pieces, n_jobs = (Piece(item.batch, item.block_rows),), 2**halvings
    seconds = item.time.preparing + item.work / n_jobs
    peak_bytes = item.memory.fixed + math.ceil(bytes_per_row * -(-item.n_rows // n_jobs))
    level, first = item.part[0] + halvings, item.part[1] * n_jobs
    for index in range(first, first + n_jobs):
        yield Job(pieces, (level, index), shards, seconds, peak_bytes)


def _jobs_wasting(item: SizedBatch, share: float) -> float:
    """Each job prepares every block again. So many jobs add this ``share`` to the work."""
    return share * item.work / max(item.time.preparing, 1e-9)


def _jobs_for_balance(item: SizedBatch, usual: float) -> float:
    """Of the usual length and the usual memory, where that is nearly free."""
    nearly_free = _jobs_wasting(item, 1 / 20)
    share_searching = 1 - item.time.voting_per_row / item.time.per_row
    by_time = min(item.work / usual, nearly_free * share_searching)
    by_memory = min(item.n_rows * item.memory.per_row / _USUAL_QUERY_BYTES, nearly_free)
    return max(by_time, by_memory)


def _jobs_for_saving(item: SizedBatch, resources: Resources) -> float:
    """Short enough that an interruption loses little."""
    if item.most_shards == 1:
        return min(item.work / LONGEST_JOB_SECONDS, _jobs_wasting(item, 1))
    if not resources.saving:
        return 0
    # Shards are not saved, so all the threads together must finish a job in good time.
    return min(item.work / (LONGEST_JOB_SECONDS * resources.threads), _jobs_wasting(item, 1 / 2))


def _jobs_for_threads(item: SizedBatch, threads: float) -> float:
    """Enough to busy the batch's share of the threads, unless shards do that for less."""
    if item.work <= _WORTH_A_THREAD_SECONDS * threads:
        return 0
    # Shards divide the preparing too, but start their lists anew and leave one thread to vote.
    shards_would_do = item.most_shards >= threads and not item.batch.space.steps
    if shards_would_do and item.time.preparing > _SHARD_WASTE * item.work + item.voting:
        return 0
    bearable_waste = 1 / 2 if item.most_shards > 1 else 4
    return min(threads * _JOBS_PER_THREAD, _jobs_wasting(item, bearable_waste))


def _halvings(item: SizedBatch, count: float, bytes_per_row: float, resources: Resources) -> int:
    """Enough for ``count`` jobs, and for each job's queries to fit in memory."""
    room = min(_MOST_QUERY_BYTES, resources.task_bytes - item.memory.fixed)
    most_rows = max(1, room // bytes_per_row)
    count = min(max(count, item.n_rows / most_rows), item.n_rows)
    return math.ceil(math.log2(max(count, 1)))


def _shards(item: SizedBatch, halvings: int, total: float, resources: Resources) -> int:
    job_seconds = item.time.preparing + item.work / 2**halvings
    # Several for each thread, so that none waits long for the last.
    shard_seconds = max(total / (4 * resources.threads), _SHORTEST_SHARD_SECONDS)
    shards = max(job_seconds // shard_seconds, job_seconds / LONGEST_JOB_SECONDS)
    if resources.chunks or job_seconds > 2 * _WORTH_A_THREAD_SECONDS:
        threads = resources.threads * item.seconds / total
        shards = max(shards, threads * _JOBS_PER_THREAD / 2**halvings)
    return min(math.ceil(shards), item.most_shards)


def _pack(jobs: list[Job], seconds: float) -> list[Job]:
    """Join short jobs on the same queries, since a task has a cost of its own."""
    packs: list[list[Job]] = []
    filling: dict[tuple[str, tuple[int, int]], list[Job]] = {}
    filled: dict[tuple[str, tuple[int, int]], float] = defaultdict(float)
    for job in jobs:
        key = job.pieces[0].batch.source, job.part
        if job.shards > 1:
            packs.append([job])
            continue
        if key not in filling or filled[key] + job.seconds > max(seconds, _WORTH_A_THREAD_SECONDS):
            filling[key], filled[key] = [], 0.0
            packs.append(filling[key])
        filling[key].append(job)
        filled[key] += job.seconds
    return [
        pack[0]._replace(
            pieces=tuple(job.pieces[0] for job in pack),
            seconds=sum(job.seconds for job in pack),
            peak_bytes=max(job.peak_bytes for job in pack),
        )
        for pack in packs
    ]


def _has_rows(job: Job, lengths: Mapping[str, int]) -> bool:
    start, stop = query_range(lengths[job.pieces[0].batch.source], *job.part)
    return stop > start

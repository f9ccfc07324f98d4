"""Cutting batches into jobs that keep every worker busy and fit in its memory."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from knnsweep.errors import InputError
from knnsweep.kernels.lists import MOST_CANDIDATES
from knnsweep.method.batch import Batch, Scope
from knnsweep.method.search import paces
from knnsweep.method.spaces import FAN_IN, count_segments
from knnsweep.method.totals import query_range
from knnsweep.method.training import FITS_KEPT
from knnsweep.planning import costs, fits
from knnsweep.planning.costs import MEGABYTE, Cost, Demand, show_bytes
from knnsweep.planning.storage import Storage

LONGEST_JOB_SECONDS = 25.0
"""So that an interruption loses under a minute, even where the estimate is half the truth."""
MOST_JOBS = 200_000
"""The client lists every job, so past this many they grow longer."""
_USUAL_JOB_SECONDS, _SHORTEST_JOB_SECONDS, _WORTH_A_THREAD_SECONDS = 8.0, 0.25, 0.002
_SHORTEST_SHARD_SECONDS, _SHARD_WASTE = 2.0, 0.04
_BLOCK_BYTES, _QUERY_BYTES = 512 * MEGABYTE, 256 * MEGABYTE
_USUAL_QUERY_BYTES, _LEAST_QUERY_BYTES = 16 * MEGABYTE, 4 * MEGABYTE
_FEWEST_BLOCK_ROWS = 64
_BLOCK_ROWS = 2**15


class Resources(NamedTuple):
    threads: int
    task_bytes: int
    """The memory that one task may use."""
    chunks: int | None = None
    copies_per_thread: float = 0.0
    """Of what is shared, where that takes memory from the tasks."""
    saving: bool = False
    """Whether results are saved as they come, so that short jobs are worth some extra reading."""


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


class _Sized(NamedTuple):
    piece: Piece
    part: tuple[int, int]
    n_rows: int
    cost: Cost
    most_shards: int

    @property
    def work(self) -> float:
        return self.cost.per_row * self.n_rows


def fits_apart(batch: Batch, storage: Storage) -> bool:
    """Whether the batch's fit is large enough to be tasks of its own."""
    return not batch.space.is_per_query and count_segments(batch.space, storage.n_features) > 1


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
    resources = _after_sharing(resources, storage)
    spaces = {batch.space for batches in wanted.values() for batch in batches}
    kept = sum(sorted(map(fits.fitted_bytes, spaces), reverse=True)[:FITS_KEPT])
    sized = [
        _size(batch, part, lengths[batch.source], storage, demand, resources, kept)
        for part, batches in wanted.items()
        for batch in batches
    ]
    total = sum(item.work + item.cost.preparing for item in sized)
    # Votes make jobs longer, not more numerous, until they reach the limit.
    searching = total - sum(item.cost.voting_per_row * item.n_rows for item in sized)
    usual = min(max(searching / (4 * resources.threads), _SHORTEST_JOB_SECONDS), _USUAL_JOB_SECONDS)
    usual = min(usual * total / max(searching, 1e-9), LONGEST_JOB_SECONDS)
    jobs = [job for item in sized for job in _split(item, total, usual, resources)]
    packed = _pack(jobs, min(usual, total / (2 * resources.threads)))
    return [job for job in packed if _has_rows(job, lengths)]


def _after_sharing(resources: Resources, storage: Storage) -> Resources:
    held = int(storage.shared_bytes * resources.copies_per_thread)
    if held > resources.task_bytes:
        room = resources.task_bytes / resources.copies_per_thread
        raise InputError(
            f"Each worker must hold {show_bytes(storage.shared_bytes)} of labels, folds and "
            f"in-memory features, and has {show_bytes(room)} to spare. Write the data with "
            "Data.to_zarr and sweep the store, use fewer repeats, or give workers more memory."
        )
    return resources._replace(task_bytes=resources.task_bytes - held)


def _size(
    batch: Batch,
    part: tuple[int, int],
    length: int,
    storage: Storage,
    demand: Demand,
    resources: Resources,
    kept_bytes: int,
) -> _Sized:
    scope, (start, stop) = Scope.of(batch.splits, storage.n_train), query_range(length, *part)
    if batch.measure.search == "exact" and not batch.space.is_per_query:
        asked = sum({split.holdout: split.holdout.n_queries for split in batch.splits}.values())
        depth = scope.depth(batch.wanted_depth(demand.depth))
        n_queries = min(asked, length) * (stop - start) / length
        is_minkowski = batch.measure.metric.family == "minkowski"
        # A tree that pays whatever the values is chosen here, so that it gets larger blocks.
        if is_minkowski and paces.tree_pays(batch.norms, scope.n_rows, n_queries / 2, depth):
            batch = batch._replace(measure=batch.measure._replace(search="kdtree"))
    block_rows = _block_rows(batch, scope.n_rows, storage, resources)
    cost = costs.batch_cost(batch, storage, demand, length, block_rows)
    excess = cost.fixed_bytes + kept_bytes + _LEAST_QUERY_BYTES - resources.task_bytes
    if excess > 0 and not resources.chunks:
        fewer = math.ceil(excess / costs.bytes_per_block_row(batch, storage))
        block_rows = max(_FEWEST_BLOCK_ROWS, min(block_rows, scope.n_rows) - fewer)
        cost = costs.batch_cost(batch, storage, demand, length, block_rows)
    cost = cost._replace(fixed_bytes=cost.fixed_bytes + kept_bytes)
    if not (fits_apart(batch, storage) or batch.space.is_per_query):
        cost = cost._replace(preparing=cost.preparing + fits.fit_seconds(batch.space, storage))
    if cost.fixed_bytes + cost.bytes_per_row > resources.task_bytes:
        raise InputError(_too_large(batch, cost, storage, resources))
    # Shards divide the search alone, and these read every row again after it.
    whole = batch.space.is_per_query or demand.streams or batch.measure.search == "lsh"
    most_shards = 1 if whole else -(-scope.n_rows // block_rows)
    return _Sized(Piece(batch, block_rows), part, stop - start, cost, most_shards)


def _block_rows(batch: Batch, n_rows: int, storage: Storage, resources: Resources) -> int:
    """As few blocks as fit, since each starts with poor thresholds. Threads get equal shares."""
    if resources.chunks:
        return min(resources.chunks, MOST_CANDIDATES)
    indexed = batch.measure.search in ("kdtree", "lsh")
    room = min(_BLOCK_BYTES, resources.task_bytes // 3)
    fitting = max(_FEWEST_BLOCK_ROWS, room // costs.bytes_per_block_row(batch, storage))
    blocks = math.ceil(n_rows / min(fitting, MOST_CANDIDATES if indexed else _BLOCK_ROWS))
    if blocks > resources.threads:
        blocks += -blocks % resources.threads
    return math.ceil(n_rows / blocks)


def _split(item: _Sized, total: float, usual: float, resources: Resources) -> Iterator[Job]:
    """Halve the query range while that pays. What is still too long is cut on the training side."""
    cost, share = item.cost, (item.work + item.cost.preparing) / total
    count = min(_worthwhile_jobs(item, share, usual, resources), share * MOST_JOBS / 2)
    halvings = _halvings(item, count, cost.bytes_per_row, resources)
    shards, per_row = _shards(item, halvings, total, resources), cost.bytes_per_row
    if shards > 1:
        # A merge holds its lists, their result and a copy of one.
        per_row += (min(shards, FAN_IN) + 1) * cost.list_bytes_per_row
        halvings = _halvings(item, count, per_row, resources)
        shards = _shards(item, halvings, total, resources)
    pieces, seconds = (item.piece,), cost.preparing + item.work / 2**halvings
    peak = cost.fixed_bytes + math.ceil(per_row * -(-item.n_rows // 2**halvings))
    level, first = item.part[0] + halvings, item.part[1] << halvings
    for index in range(first, first + 2**halvings):
        yield Job(pieces, (level, index), shards, seconds, peak)


def _worthwhile_jobs(item: _Sized, share: float, usual: float, resources: Resources) -> float:
    work, threads, can_shard = item.work, resources.threads * share, item.most_shards > 1
    # Each job prepares every block again, which bounds how many are worth having.
    repaid = work / max(item.cost.preparing, 1e-9)
    count = min(work / usual, repaid / 20 * (1 - item.cost.voting_per_row / item.cost.per_row))
    count = max(count, min(item.n_rows * item.cost.bytes_per_row / _USUAL_QUERY_BYTES, repaid / 20))
    if not can_shard:
        count = max(count, min(work / LONGEST_JOB_SECONDS, repaid))
    elif resources.saving:
        # Shards are not saved, so all the threads together must finish a job in good time.
        count = max(count, min(work / (LONGEST_JOB_SECONDS * resources.threads), repaid / 2))
    if work > _WORTH_A_THREAD_SECONDS * threads:
        # Shards divide the preparing too, but start their lists anew and leave one thread to vote.
        waste = _SHARD_WASTE * work + item.cost.voting_per_row * item.n_rows
        few = min(threads * 0.95, repaid / 2 if can_shard else repaid * 4)
        is_divisible = item.most_shards >= threads and not item.piece.batch.space.steps
        if not (is_divisible and item.cost.preparing > waste):
            count = max(count, few)
    return count


def _halvings(item: _Sized, count: float, bytes_per_row: float, resources: Resources) -> int:
    """Enough for ``count`` jobs, and for each job's queries to fit in memory."""
    room = min(_QUERY_BYTES, resources.task_bytes - item.cost.fixed_bytes)
    count = max(count, item.n_rows / max(1, room // bytes_per_row))
    return math.ceil(math.log2(max(min(count, item.n_rows), 1)))


def _shards(item: _Sized, halvings: int, total: float, resources: Resources) -> int:
    seconds = item.cost.preparing + item.work / 2**halvings
    # Several for each thread, so that none waits long for the last.
    length = max(total / (4 * resources.threads), _SHORTEST_SHARD_SECONDS)
    shards = max(seconds // length, seconds / LONGEST_JOB_SECONDS)
    if resources.chunks or seconds > 2 * _WORTH_A_THREAD_SECONDS:
        threads = resources.threads * (item.work + item.cost.preparing) / total
        shards = max(shards, threads * 0.95 / 2**halvings)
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


def _too_large(batch: Batch, cost: Cost, storage: Storage, resources: Resources) -> str:
    if storage.overhead_bytes > cost.fixed_bytes / 2:
        way_out = "The store's chunks are too large to read: rewrite it with Data.to_zarr"
    elif fits.fit_bytes(batch.space, storage) > cost.fixed_bytes / 2:
        way_out = "The fit is too large: keep fewer features first with n_features"
    elif costs.split_bytes(batch, storage) > cost.fixed_bytes / 2:
        way_out = "Rows take too much to keep track of: avoid train_size and per_class"
    elif resources.chunks:
        way_out = f"Use fewer than chunks={resources.chunks} rows a block"
    else:
        way_out = "Sweep fewer values at a time, or a smaller k"
    return (
        f"One task needs about {show_bytes(int(cost.fixed_bytes + cost.bytes_per_row))}, and each "
        f"thread of a worker has {show_bytes(resources.task_bytes)} to spare. {way_out}, or give "
        "workers more memory or fewer threads."
    )

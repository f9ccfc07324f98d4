"""Fitting a batch into a task's memory, by choosing how many training rows make a block."""

import math
from typing import NamedTuple

from knnsweep.errors import InputError
from knnsweep.kernels.lists import MOST_CANDIDATES
from knnsweep.method.batch import Batch
from knnsweep.method.search import adaptive, paces
from knnsweep.method.totals import query_range
from knnsweep.planning import costs, fits
from knnsweep.planning.costs import Memory, Time, Workload
from knnsweep.planning.storage import Storage
from knnsweep.planning.units import MEGABYTE, show_bytes

_BLOCK_BYTES, _LEAST_QUERY_BYTES = 512 * MEGABYTE, 4 * MEGABYTE
_FEWEST_BLOCK_ROWS = 64
_TREE_FAMILIES = ("minkowski", "angular")


class Resources(NamedTuple):
    threads: int
    task_bytes: int
    """The memory that one task may use."""
    chunks: int | None = None
    copies_per_thread: float = 0.0
    """Of what is shared, where that takes memory from the tasks."""
    saving: bool = False
    """Whether results are saved as they come, so that short jobs are worth some extra reading."""


class SizedBatch(NamedTuple):
    """A batch on one range of queries, before that is cut into jobs."""

    batch: Batch
    block_rows: int
    part: tuple[int, int]
    n_rows: int
    """The length of that range."""
    time: Time
    memory: Memory
    most_shards: int

    @property
    def work(self) -> float:
        """The seconds that jobs divide between them."""
        return self.time.per_row * self.n_rows

    @property
    def voting(self) -> float:
        """The part of ``work`` that follows the search."""
        return self.time.voting_per_row * self.n_rows

    @property
    def seconds(self) -> float:
        """As one job."""
        return self.work + self.time.preparing


def after_sharing(resources: Resources, storage: Storage) -> Resources:
    held = int(storage.shared_bytes * resources.copies_per_thread)
    if held > resources.task_bytes:
        room = resources.task_bytes / resources.copies_per_thread
        raise InputError(
            f"Each worker must hold {show_bytes(storage.shared_bytes)} of labels, folds and "
            f"in-memory features, and has {show_bytes(room)} to spare. Write the data with "
            "Data.to_zarr and sweep the store, use fewer repeats, or give workers more memory."
        )
    return resources._replace(task_bytes=resources.task_bytes - held)


def size_batch(
    load: Workload, part: tuple[int, int], resources: Resources, kept_bytes: int
) -> SizedBatch:
    """``kept_bytes`` are those of the fits that a worker keeps from earlier jobs."""
    start, stop = query_range(load.n_rows, *part)
    load = _with_search_chosen(load, load.n_queries * (stop - start) / load.n_rows, resources)
    batch, storage = load.batch, load.storage
    block_rows, memory = _fit_in_memory(load, resources, kept_bytes)
    time = costs.batch_time(load)
    if not (fits.fits_apart(batch, storage) or batch.space.is_per_query):
        time = time._replace(preparing=time.preparing + fits.fit_seconds(batch.space, storage))
    # Shards divide the search alone, and these read every row again after it.
    whole = batch.space.is_per_query or load.demand.streams or batch.measure.search == "lsh"
    most_shards = 1 if whole else -(-load.scope.n_rows // block_rows)
    return SizedBatch(batch, block_rows, part, stop - start, time, memory, most_shards)


def _with_search_chosen(load: Workload, n_queries: float, resources: Resources) -> Workload:
    """A tree is chosen here if it pays whatever the values, and allowed for if it may pay."""
    batch, measure, n_rows = load.batch, load.batch.measure, load.scope.n_rows
    family = measure.metric.family
    if measure.search != "exact" or family not in _TREE_FAMILIES or batch.space.is_per_query:
        return load
    if family == "minkowski" and paces.tree_pays(batch.norms, n_rows, n_queries / 2, load.depth):
        return load._replace(batch=batch._replace(measure=measure._replace(search="kdtree")))
    may_pay = adaptive.tree_may_pay(batch.norms, n_rows, n_queries / resources.threads, load.depth)
    return load._replace(tries_a_tree=may_pay)


def _fit_in_memory(load: Workload, resources: Resources, kept_bytes: int) -> tuple[int, Memory]:
    """The rows of a block, and the memory that a task then needs."""
    batch, storage, n_rows = load.batch, load.storage, load.scope.n_rows
    block_rows = _block_rows(load, resources)
    memory = costs.batch_memory(load, block_rows)
    query_bytes = min(_LEAST_QUERY_BYTES, memory.per_row * load.n_rows)
    excess = memory.fixed + kept_bytes + query_bytes - resources.task_bytes
    if excess > 0 and not resources.chunks:
        fewer = math.ceil(excess / costs.bytes_per_block_row(batch, storage))
        block_rows = max(_FEWEST_BLOCK_ROWS, min(block_rows, n_rows) - fewer)
        memory = costs.batch_memory(load, block_rows)
    memory = memory._replace(fixed=memory.fixed + kept_bytes)
    if memory.fixed + memory.per_row > resources.task_bytes:
        raise InputError(_too_large(batch, memory, storage, resources))
    return block_rows, memory


def _block_rows(load: Workload, resources: Resources) -> int:
    """As few blocks as fit, since each starts with poor thresholds. Threads get equal shares."""
    if resources.chunks:
        return min(resources.chunks, MOST_CANDIDATES)
    batch, n_rows = load.batch, load.scope.n_rows
    indexed = batch.measure.search in ("kdtree", "lsh") or load.tries_a_tree
    room = min(_BLOCK_BYTES, resources.task_bytes // 3)
    fitting = max(_FEWEST_BLOCK_ROWS, room // costs.bytes_per_block_row(batch, load.storage))
    blocks = math.ceil(n_rows / min(fitting, MOST_CANDIDATES if indexed else adaptive.SCANNED_ROWS))
    if blocks > resources.threads:
        blocks += -blocks % resources.threads
    return math.ceil(n_rows / blocks)


def _too_large(batch: Batch, memory: Memory, storage: Storage, resources: Resources) -> str:
    if storage.overhead_bytes > memory.fixed / 2:
        way_out = "The store's chunks are too large to read: rewrite it with Data.to_zarr"
    elif fits.fit_bytes(batch.space, storage) > memory.fixed / 2:
        way_out = "The fit is too large: keep fewer features first with n_features"
    elif costs.split_bytes(batch, storage) > memory.fixed / 2:
        way_out = "Rows take too much to keep track of: avoid train_size and per_class"
    elif resources.chunks:
        way_out = f"Use fewer than chunks={resources.chunks} rows a block"
    else:
        way_out = "Sweep fewer values at a time, or a smaller k"
    return (
        f"One task needs about {show_bytes(int(memory.fixed + memory.per_row))}, and each "
        f"thread of a worker has {show_bytes(resources.task_bytes)} to spare. {way_out}, or give "
        "workers more memory or fewer threads."
    )

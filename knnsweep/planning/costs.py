"""Rough time and memory of a batch. They size and balance jobs, and never change a result."""

import math
from typing import NamedTuple

from knnsweep.method.batch import Batch, Scope
from knnsweep.method.search import paces, subspace
from knnsweep.method.search.adaptive import may_grow_trees
from knnsweep.method.searching import FEWEST_QUERIES
from knnsweep.method.steps.scaling import FillGaps, Scale
from knnsweep.planning.demand import Demand
from knnsweep.planning.fits import fit_bytes, fit_seconds
from knnsweep.planning.storage import Storage
from knnsweep.planning.units import MEGABYTE, NANOSECOND

# In nanoseconds.
_IMAGE_PIXEL, _CUSTOM_TERM, _PYTHON_STEP = 30.0, 1.0, 500_000.0
_RANKED_ROW, _STREAMED_VOTE = 150.0, 6.0
_PRODUCT_TERM = 0.06

_BUFFER_BYTES = 48 * MEGABYTE
_ENTRY_BYTES = 12  # a distance and a row


class Workload(NamedTuple):
    """A batch, with the sizes that its costs follow from."""

    batch: Batch
    storage: Storage
    demand: Demand
    scope: Scope
    split_depth: int
    """The length of each split's list."""
    depth: int
    """The length of the deep list that those are sifted from."""
    n_rows: int
    """The length of the set that the queries come from."""
    n_queries: int
    """How many of those rows some holdout asks about."""
    n_holdouts: int
    tries_a_tree: bool = False
    """Whether each job will grow trees if the rows turn out to suit them."""

    @classmethod
    def of(cls, batch: Batch, storage: Storage, demand: Demand, n_rows: int) -> "Workload":
        scope, wanted = Scope.of(batch.splits, storage.n_train), batch.wanted_depth(demand.depth)
        holdouts = {split.holdout for split in batch.splits}
        n_queries = min(n_rows, sum(holdout.n_queries for holdout in holdouts))
        depth = scope.depth(wanted)
        return cls(batch, storage, demand, scope, wanted, depth, n_rows, n_queries, len(holdouts))

    @property
    def share_asked(self) -> float:
        return self.n_queries / self.n_rows


class Time(NamedTuple):
    """In seconds."""

    preparing: float
    """What every job of the batch spends, whatever its queries."""
    per_row: float
    """For each row of the set that the queries come from."""
    voting_per_row: float
    """The part of ``per_row`` that follows the search."""


class Memory(NamedTuple):
    """In bytes."""

    fixed: int
    per_row: float
    """For each row of the set that the queries come from."""
    lists_per_row: float
    """What a shard returns for each such row."""


def batch_time(load: Workload) -> Time:
    batch, storage = load.batch, load.storage
    n_lists = len(batch.settings) * sum(split.holdout.n_queries for split in batch.splits)
    lists_per_row = n_lists / load.n_rows
    transforming, voting = _transform_nanoseconds(batch), _vote_nanoseconds(load)
    per_training_row = storage.read_nanoseconds + transforming + _index_nanoseconds(load)
    per_query = _search_nanoseconds(load) + transforming
    per_list = voting + _list_nanoseconds(load)

    python = _PYTHON_STEP * (1 + load.n_holdouts)
    preparing = (load.scope.n_rows * per_training_row + python) * NANOSECOND
    per_row = (load.share_asked * per_query + lists_per_row * per_list) * NANOSECOND
    if batch.space.is_per_query:
        preparing, per_row = 0.0, per_row + preparing + fit_seconds(batch.space, storage)
    ranking = _count_ranked(batch) * storage.n_train * _RANKED_ROW * NANOSECOND
    return Time(preparing + ranking, per_row, lists_per_row * voting * NANOSECOND)


def _transform_nanoseconds(batch: Batch) -> float:
    """For one row, through every fitted step."""
    space, total = batch.space, 0.0
    widths_out = (*space.widths[1:], batch.width)
    for step, width_in, width_out in zip(space.steps, space.widths, widths_out, strict=False):
        is_cheap = isinstance(step, FillGaps | Scale)
        total += width_in * (2.0 if is_cheap else 1 + _PRODUCT_TERM * width_out)
    return total


def _index_nanoseconds(load: Workload) -> float:
    """To make one training row ready for searching."""
    batch, packing = load.batch, 1.0 * load.batch.width
    if batch.measure.hashes:
        return packing + math.prod(batch.measure.hashes) * (10 + _PRODUCT_TERM * batch.width)
    if batch.measure.search == "kdtree" or load.tries_a_tree:
        return packing + paces.tree_row(batch.norms)
    may_project = subspace.may_pay(load.scope.n_rows, load.n_rows, batch.width, load.depth)
    has_one_euclidean = [norm.p for norm in batch.norms].count(2) == 1
    if batch.measure.search == "exact" and has_one_euclidean and may_project:
        return packing + subspace.PROJECTING * batch.width
    return packing


def _search_nanoseconds(load: Workload) -> float:
    """For the deep lists of one query."""
    batch, search = load.batch, load.batch.measure.search
    if search == "kdtree":
        return paces.tree_query(batch.norms, load.scope.n_rows, load.depth)
    if search == "brute" or batch.measure.metric.family in ("similarity", "custom"):
        return _plain_nanoseconds(batch, load.scope.n_rows)
    pruned = paces.pruned_query(batch.norms, load.scope.n_rows, load.depth)
    return 2 * pruned if search == "lsh" else pruned  # recall takes an exact search as well


def _plain_nanoseconds(batch: Batch, n_rows: int) -> float:
    """For every distance of one query."""
    scale = _CUSTOM_TERM / paces.EXACT_TERM if batch.measure.metric.family == "custom" else 1
    return sum(n_rows * (6 + s.width * paces.exact_term(s.p) * scale) for s in batch.settings)


def _list_nanoseconds(load: Workload) -> float:
    """To sift one list, and to measure the further distances that it needs."""
    batch = load.batch
    reranking = batch.settings[-1].shortlist * batch.width * _IMAGE_PIXEL
    streaming = 2 * _plain_nanoseconds(batch, load.scope.n_rows) if load.demand.streams else 0
    return 3 * load.split_depth + (reranking + streaming) / len(batch.settings)


def _vote_nanoseconds(load: Workload) -> float:
    """For every vote on one list."""
    demand, (rank, longer_side) = load.demand, sorted((load.batch.width, load.split_depth))
    fitting_planes = demand.planes * rank**2 * (0.5 * rank + 0.2 * longer_side)
    streaming = demand.streams * load.scope.n_rows * _STREAMED_VOTE
    return demand.nanoseconds_per_list + fitting_planes + streaming


def batch_memory(load: Workload, block_rows: int) -> Memory:
    batch, storage, demand = load.batch, load.storage, load.demand
    block = min(block_rows, load.scope.n_rows) * bytes_per_block_row(batch, storage)
    sums = 2 * len(batch.searches) * demand.bytes_per_search
    fixed = _BUFFER_BYTES + storage.overhead_bytes + block + sums
    fixed += fit_bytes(batch.space, storage) + split_bytes(batch, storage)

    per_row = 8.0 * storage.n_features + 64 + len(batch.searches) * demand.bytes_per_answer
    lists = _ENTRY_BYTES * batch.n_lists * load.depth
    per_row += load.share_asked * (8 * storage.n_features + 16 * batch.width)  # as searched
    if load.scope.n_rows > block_rows:
        # Every query's lists are held while the blocks go by.
        per_row += load.share_asked * lists
    else:
        fixed += FEWEST_QUERIES * lists
    return Memory(fixed, per_row, load.share_asked * lists)


def bytes_per_block_row(batch: Batch, storage: Storage) -> int:
    """A row as read, after each step, and packed."""
    search = batch.measure.search
    copies = 8 * sum(batch.space.widths[1:]) + (16 * batch.width if batch.space.steps else 0)
    if batch.measure.metric.family != "minkowski":
        copies += 8 * batch.width
    hashes = 40 * batch.measure.hashes[0] if batch.measure.hashes else 0
    if search == "kdtree" or (search == "exact" and may_grow_trees(batch.norms)):
        copies += sum(17 * width + 24 for width in {norm.width for norm in batch.norms})
    read = storage.n_features * (storage.itemsize + max(storage.itemsize, 4))
    thinned = storage.itemsize * batch.width + 32 if search != "brute" else 0
    return read + copies + thinned + 8 * batch.width + hashes + 64


def _count_ranked(batch: Batch) -> int:
    """The holdouts whose rows must be put in an order, to cut subsets from."""
    return len({split.holdout for split in batch.splits if not split.is_whole})


def split_bytes(batch: Batch, storage: Storage) -> int:
    """The numbers of the rows that are searched, and the sorting that subsets need."""
    ranked = _count_ranked(batch)
    return storage.n_train * (8 + (48 + 4 * ranked if ranked else 0))

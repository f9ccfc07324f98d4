"""Rough time and memory of a batch. They size and balance jobs, and never change a result."""

import math
from typing import NamedTuple

from knnsweep.method.batch import Batch, Scope
from knnsweep.method.search import paces, subspace
from knnsweep.method.search.adaptive import may_grow_trees
from knnsweep.method.spaces import Space
from knnsweep.method.steps.scaling import FillGaps, Scale
from knnsweep.planning.fits import fit_bytes, fit_seconds
from knnsweep.planning.storage import Storage

NANOSECOND = 1e-9
MEGABYTE = 2**20

# In nanoseconds.
_IMAGE_PIXEL, _CUSTOM_TERM, _PYTHON_STEP = 30.0, 1.0, 500_000.0
_RANKED_ROW, _STREAMED_VOTE = 150.0, 6.0
_SUBSPACE_FEATURE = 3.5
_BUFFERS = 48 * MEGABYTE


class Demand(NamedTuple):
    """What the last step of a job asks for."""

    depth: int
    nanoseconds_per_list: float = 0.0
    bytes_per_search: int = 0
    bytes_per_answer: int = 0
    """For each search and query, when predictions or lists are kept."""
    streams: int = 0
    """Votes for which every query reads every training row."""
    planes: int = 0
    """Local linear fits on each list."""


class Cost(NamedTuple):
    preparing: float
    """Seconds that every job of the batch spends, whatever its queries."""
    per_row: float
    """Seconds for each row of the set that the queries come from."""
    fixed_bytes: int
    bytes_per_row: float
    list_bytes_per_row: float
    """The part of ``bytes_per_row`` that a shard returns."""
    voting_per_row: float
    """The part of ``per_row`` that follows the search."""


def _plain_nanoseconds(batch: Batch, n_rows: int) -> float:
    scale = _CUSTOM_TERM / paces.EXACT_TERM if batch.measure.metric.family == "custom" else 1
    return sum(n_rows * (6 + s.width * paces.exact_term(s.p) * scale) for s in batch.settings)


def _transform_nanoseconds(space: Space, width: int) -> float:
    """For one row."""
    outputs = (*space.widths[1:], width)
    cheap = [isinstance(step, FillGaps | Scale) for step in space.steps]
    sizes = zip(cheap, space.widths, outputs, strict=False)
    return sum(w_in * (2.0 if simple else 1 + 0.06 * w_out) for simple, w_in, w_out in sizes)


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
    return read + copies + 8 * batch.width + hashes + 64


def _count_ranked(batch: Batch) -> int:
    """The holdouts whose rows must be put in an order, to cut subsets from."""
    return len({split.holdout for split in batch.splits if not split.is_whole})


def split_bytes(batch: Batch, storage: Storage) -> int:
    """The numbers of the rows that are searched, and the sorting that subsets need."""
    ranked = _count_ranked(batch)
    return storage.n_train * (8 + (48 + 4 * ranked if ranked else 0))


def batch_cost(
    batch: Batch, storage: Storage, demand: Demand, n_rows: int, block_rows: int
) -> Cost:
    """``n_rows`` is the length of the set that the queries come from."""
    scope = Scope.of(batch.splits, storage.n_train)
    wanted = batch.wanted_depth(demand.depth)
    depth, search = scope.depth(wanted), batch.measure.search
    asked = {split.holdout: split.holdout.n_queries for split in batch.splits}
    share_asked = min(1.0, sum(asked.values()) / n_rows)
    lists = len(batch.settings) * sum(split.holdout.n_queries for split in batch.splits) / n_rows
    transforming = _transform_nanoseconds(batch.space, batch.width)
    per_training_row = storage.read_nanoseconds + transforming + 1.0 * batch.width
    if search == "kdtree":
        per_query = paces.tree_query(batch.norms, scope.n_rows, depth)
        per_training_row += paces.tree_row(batch.norms)
    elif search == "brute" or batch.measure.metric.family in ("similarity", "custom"):
        per_query = _plain_nanoseconds(batch, scope.n_rows)
    else:
        per_query = paces.pruned_query(batch.norms, scope.n_rows, depth) * (
            2 if search == "lsh" else 1
        )
    if search == "exact" and subspace.may_pay(scope.n_rows, n_rows, batch.width, depth):
        per_training_row += _SUBSPACE_FEATURE * batch.width
    if batch.measure.hashes:
        per_training_row += math.prod(batch.measure.hashes) * (10 + 0.06 * batch.width)
    rank = min(batch.width, wanted)
    per_vote = demand.planes * rank**2 * (0.5 * rank + 0.2 * max(batch.width, wanted))
    per_vote += demand.nanoseconds_per_list + demand.streams * scope.n_rows * _STREAMED_VOTE
    per_list = per_vote + 3 * wanted
    per_list += batch.settings[-1].shortlist * batch.width * _IMAGE_PIXEL / len(batch.settings)
    if demand.streams:
        per_list += 2 * _plain_nanoseconds(batch, scope.n_rows) / len(batch.settings)
    preparing = (scope.n_rows * per_training_row + _PYTHON_STEP * (1 + len(asked))) * NANOSECOND
    per_row = (share_asked * (per_query + transforming) + lists * per_list) * NANOSECOND
    if batch.space.is_per_query:
        preparing, per_row = 0.0, per_row + preparing + fit_seconds(batch.space, storage)

    streamed = scope.n_rows > block_rows
    preparing += _count_ranked(batch) * storage.n_train * _RANKED_ROW * NANOSECOND
    fixed = _BUFFERS + storage.overhead_bytes + fit_bytes(batch.space, storage)
    fixed += min(block_rows, scope.n_rows) * bytes_per_block_row(batch, storage)
    fixed += split_bytes(batch, storage)
    fixed += 2 * len(batch.searches) * demand.bytes_per_search
    fixed += 0 if streamed else 48 * 12 * batch.n_lists * depth
    per_row_bytes = 8.0 * storage.n_features + 64 + len(batch.searches) * demand.bytes_per_answer
    listed = share_asked * 12 * batch.n_lists * depth
    if streamed:
        per_row_bytes += listed + share_asked * (8 * storage.n_features + 16 * batch.width)
    voting = lists * per_vote * NANOSECOND
    return Cost(preparing, per_row, fixed, per_row_bytes, listed, voting)


def show_bytes(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count / 1e3:.1f} kB"

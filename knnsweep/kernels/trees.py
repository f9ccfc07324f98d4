"""Searching a k-d tree whose leaves are float32 tiles, and whose nodes hold sixteen boxes each.

The point of a box nearest to a query is no farther than any row in it. So its estimate obeys the
bound that a row's does, and one limit rules out boxes and rows alike.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.estimates import Pass, add_floats
from knnsweep.kernels.integer_lanes import least_unsigned, numbered
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import (
    SINGLES,
    at_most,
    larger,
    load,
    load_one,
    lowest_one,
    nan_where_equal,
    smaller,
    splat,
    store,
)
from knnsweep.kernels.lists import (
    Candidates,
    Lists,
    distance_of,
    key_of,
    merge_keys,
    sort_keys,
)
from knnsweep.kernels.minkowski import Norm, distance
from knnsweep.kernels.packing import Packed
from knnsweep.kernels.survivors import Bound, Probe, limit_for

_SHORT_LIST = 32
_MOST_LEVELS = 8


class Tree(NamedTuple):
    X: np.ndarray
    """A block's rows in the order of the leaves."""
    positions: np.ndarray
    """Where each of those is in the block."""
    leaves: Packed
    lows: np.ndarray
    highs: np.ndarray
    """Both (nodes, features, 16), with NaN for a missing child. The root is first."""
    children: np.ndarray
    """Each node's first child. A number past the nodes counts leaves."""


class Queries(NamedTuple):
    X: np.ndarray
    tags: np.ndarray
    shifted: np.ndarray
    slacks: np.ndarray
    order: np.ndarray
    """Queries that are near each other, taken in turn, find their nodes in the cache."""


@inline
def _estimate_boxes(job: Pass, tree: Tree, node: int, query: np.ndarray) -> Any:
    first = node * job.end * SINGLES
    sums = load(tree.lows, first) - load(tree.lows, first)  # NaN for a missing child
    for j in range(job.end):
        q, at = load_one(query, j), first + j * SINGLES
        nearest = smaller(larger(q, load(tree.lows, at)), load(tree.highs, at))
        sums = add_floats(sums, nearest, q, job)
    return sums


@inline
def _estimate_leaf(job: Pass, leaves: Packed, leaf: int, query: np.ndarray, tag: int) -> Any:
    sums = nan_where_equal(load(leaves.tags, leaf * SINGLES), splat(tag))
    for j in range(job.end):
        x = load(leaves.tiles, (leaf * job.end + j) * SINGLES)
        sums = add_floats(sums, x, load_one(query, j), job)
    return sums


class Path(NamedTuple):
    """For each node from the root down to the one being searched."""

    children: np.ndarray
    """Its first child."""
    estimates: np.ndarray
    """(levels, 16), as ``numbered`` gives them."""
    floors: np.ndarray
    """The children whose numbered estimates lie below this have been visited."""


@inline
def _next_child(path: Path, level: int, limit: np.float32) -> int:
    """The nearest child that has not been visited, or -1 if none is within the limit."""
    floor = path.floors[level]
    # Visited children wrap around, and so come out too large.
    nearest = floor + least_unsigned(load(path.estimates, level * SINGLES) - floor)
    if nearest > np.float32(limit).view(np.int32) | SINGLES - 1:
        return -1
    path.floors[level] = nearest + 1
    return path.children[level] + nearest % SINGLES


@inline
def _enter(path: Path, level: int, job: Pass, tree: Tree, node: int, query: np.ndarray) -> None:
    path.children[level], path.floors[level] = tree.children[node], 0
    store(path.estimates, level * SINGLES, numbered(_estimate_boxes(job, tree, node, query)))


@inline
def _sort_and_cut(work: Candidates, count: int, depth: int) -> int:
    sort_keys(work, count)
    for i in range(min(count, depth)):
        work.keys[i] = work.ordered[i]
    return min(count, depth)


@inline
def _add_key(keys: np.ndarray, count: int, key: int, depth: int) -> int:
    """A short list is kept in order, with no branch to mispredict. A long one is sorted later."""
    if depth > _SHORT_LIST:
        keys[count] = key
        return count + 1
    for i in range(count):
        keys[i], key = min(keys[i], key), max(keys[i], key)
    keys[count] = key
    return min(count + 1, depth)


@routine
def _find_nearest(
    job: Pass,
    norm: Norm,
    tree: Tree,
    probe: Probe,
    asked: tuple[np.ndarray, int, float, int],
    path: Path,
    work: Candidates,
) -> tuple[int, int]:
    """Leave the nearest rows in ``work.keys``, in order. Returns how many, and the steps taken.

    ``asked`` is the shifted query, its tag, and its list's last distance and length.
    """
    query, tag, farthest, depth = asked
    limit, level = limit_for(probe, farthest, norm), np.int64(0)
    count, enough, steps = int(np.int64(0)), depth, 0
    _enter(path, level, job, tree, np.int64(0), query)
    while level >= 0:
        child, steps = _next_child(path, level, limit), steps + 1
        if child < 0:
            level -= 1
        elif child < len(tree.children):
            level += 1
            _enter(path, level, job, tree, child, query)
        else:
            leaf = child - len(tree.children)
            mask = at_most(_estimate_leaf(job, tree.leaves, leaf, query, tag), limit)
            mask &= (1 << min(len(tree.X) - leaf * SINGLES, SINGLES)) - 1
            while mask != 0:
                pick, mask = leaf * SINGLES + lowest_one(mask), mask & (mask - 1)
                key = key_of(distance(probe.query, tree.X[pick], norm), tree.positions[pick])
                count, steps = _add_key(work.keys, count, key, depth), steps + 1
            if count >= enough:
                if depth > _SHORT_LIST:
                    count, enough = _sort_and_cut(work, count, depth), depth + depth // 2
                limit = limit_for(probe, min(farthest, distance_of(work.keys[depth - 1])), norm)
    if count and depth > _SHORT_LIST:
        count = _sort_and_cut(work, count, depth)
    return count, steps


@kernel
def search_tree(
    job: Pass,
    norm: Norm,
    bound: Bound,
    block: tuple[Tree, np.ndarray],
    queries: Queries,
    work: Candidates,
    lists: Lists,
) -> int:
    """Merge a block's nearest rows into lists (queries, depth). Returns the steps taken.

    ``block`` is the tree and the block's row numbers.
    """
    (tree, block_rows), total = block, 0
    estimates = np.empty((_MOST_LEVELS, SINGLES), np.int32)
    path = Path(np.empty(_MOST_LEVELS, np.int64), estimates, np.empty(_MOST_LEVELS, np.int64))
    for q in queries.order:
        distances, rows = lists.distances[q], lists.rows[q]
        probe = Probe(queries.X[q], tree.X, block_rows, bound, queries.slacks[q])
        asked = queries.shifted[q], queries.tags[q], distances[-1], len(rows)
        count, steps = _find_nearest(job, norm, tree, probe, asked, path, work)
        merge_keys(work.keys, count, block_rows, distances, rows)
        total += steps
    return total

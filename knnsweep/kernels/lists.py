"""Running lists of neighbours, ordered by (distance, row).

A rounded distance leaves 21 bits free, so a candidate is one int64 key: its distance, then its
position among the candidates. Candidates are gathered in row order, so sorting keys settles ties.
"""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.integer_lanes import bit_length, count_above
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import SINGLES, load, load_one, splat, store
from knnsweep.kernels.rounding import SPARE_BITS, SPARE_MASK, bits_of, from_bits

MOST_CANDIDATES = 1 << SPARE_BITS
_MAGNITUDE = (2**63 - 1) & ~SPARE_MASK
_FEW_KEYS = 256


class Tagged(NamedTuple):
    """Coordinates with their tags. A row is barred to a query with the same tag."""

    X: np.ndarray
    tags: np.ndarray


class Lists(NamedTuple):
    """Both (settings, queries, depth), padded with (inf, -1)."""

    distances: np.ndarray
    rows: np.ndarray


def empty_lists(*shape: int) -> Lists:
    return Lists(np.full(shape, np.inf), np.full(shape, -1, np.int32))


class Candidates(NamedTuple):
    """Working space for one query at a time."""

    picks: np.ndarray
    """Positions in the block, ascending."""
    numbers: np.ndarray
    """The rows at those positions."""
    keys: np.ndarray
    ordered: np.ndarray
    buckets: np.ndarray
    starts: np.ndarray


def make_candidates(room: int) -> Candidates:
    room = min(room, MOST_CANDIDATES)
    return Candidates(
        np.zeros(room, np.uint32),
        np.zeros(room, np.int32),
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(room + 2 * SINGLES, np.uint32),
        np.zeros(2 * (room + SINGLES), np.uint32),
    )


@inline
def _flip_negative(bits: int) -> int:
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inline
def key_of(distance: float, position: int) -> int:
    return _flip_negative(bits_of(distance)) | position


@inline
def distance_of(key: int) -> float:
    return from_bits(_flip_negative(key & ~SPARE_MASK))


@inline
def position_of(key: int) -> int:
    return key & SPARE_MASK


@inline
def _insertion_pass(keys: np.ndarray, count: int, gap: int) -> None:
    for i in range(gap, count):
        key, at = keys[i], i
        if keys[i - gap] > key:
            while at >= gap and keys[at - gap] > key:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key


@inline
def _place_by_rank(work: Candidates, count: int, low: int, high: int) -> None:
    """Count, with vector instructions, how many shortened keys lie below each."""
    keys, short, ranks = work.keys, work.buckets, work.starts
    shift = max(bit_length((high >> 1) - (low >> 1)) - 22, 0)
    for i in range(count):
        short[i] = (((keys[i] >> 1) - (low >> 1)) >> shift) << 8 | i
    for first in range(0, count, 2 * SINGLES):
        left, right = load(short, first), load(short, first + SINGLES)
        left_ranks = right_ranks = splat(np.uint32(0))
        for j in range(count):
            left_ranks = count_above(left_ranks, left, load_one(short, j))
            right_ranks = count_above(right_ranks, right, load_one(short, j))
        store(ranks, first, left_ranks)
        store(ranks, first + SINGLES, right_ranks)
    for i in range(count):
        work.ordered[work.starts[i]] = keys[i]


@inline
def _place_in_buckets(work: Candidates, count: int, low: int, high: int) -> None:
    keys, ordered, buckets, starts = work.keys, work.ordered, work.buckets, work.starts
    nearest, last = distance_of(low), 2.0 * count
    density = last / (distance_of(high) - nearest)
    for b in range(2 * count + 2):
        starts[b] = 0
    for i in range(count):
        place = (distance_of(keys[i]) - nearest) * density
        # The comparison also catches the NaN of equal or infinite distances.
        buckets[i] = np.int32(place if place < last else last)
    for i in range(count):
        starts[buckets[i]] += 1
    start, fullest = 0, 0
    for b in range(2 * count + 1):
        held = int(starts[b])
        starts[b] = start
        start, fullest = start + held, max(fullest, held)
    for i in range(count):
        ordered[starts[buckets[i]]] = keys[i]
        starts[buckets[i]] += 1
    # Shell passes keep a crowded bucket from taking quadratic time.
    gap = fullest // 24
    while gap > 1:
        _insertion_pass(ordered, count, gap | 1)
        gap = gap * 4 // 9


@routine
def sort_keys(work: Candidates, count: int) -> None:
    """Sort the first ``count`` keys into ``work.ordered``.

    Comparison sorts spend their time on mispredicted branches. Both ways of placing keys here
    have none, and leave the insertion pass almost nothing to do.
    """
    low = high = work.keys[0]
    for i in range(count):
        low, high = min(low, work.keys[i]), max(high, work.keys[i])
    if count <= _FEW_KEYS:
        _place_by_rank(work, count, low, high)
    else:
        _place_in_buckets(work, count, low, high)
    _insertion_pass(work.ordered, count, 1)


@inline
def comes_first(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """Padding, whose row is -1, comes last."""
    earlier = np.uint32(row) < np.uint32(other_row)
    return (distance < other_distance) | ((distance == other_distance) & earlier)  # type: ignore


@inline
def _place(
    distance: float, row: int, new: int, old: int, distances: np.ndarray, rows: np.ndarray
) -> int:
    """One step of a merge from the far end, where each entry moves once or falls off.

    Places the ``new``-th newcomer, given that the list's entries after ``old`` have moved already.
    """
    while old >= 0 and comes_first(distance, row, distances[old], rows[old]):
        if old + new + 1 < len(rows):
            distances[old + new + 1], rows[old + new + 1] = distances[old], rows[old]
        old -= 1
    if old + new + 1 < len(rows):
        distances[old + new + 1], rows[old + new + 1] = distance, row
    return old


@routine
def merge_keys(
    keys: np.ndarray, count: int, numbers: np.ndarray, distances: np.ndarray, rows: np.ndarray
) -> None:
    """Merge ``count`` sorted keys into one list. ``numbers`` has the row at each position."""
    count, old = min(count, len(rows)), len(rows) - 1
    if rows[0] < 0:
        for i in range(count):
            distances[i], rows[i] = distance_of(keys[i]), numbers[position_of(keys[i])]
        return
    for new in range(count - 1, -1, -1):
        row = numbers[position_of(keys[new])]
        old = _place(distance_of(keys[new]), row, new, old, distances, rows)


@routine
def admit(
    work: Candidates, count: int, block_rows: np.ndarray, distances: np.ndarray, rows: np.ndarray
) -> None:
    """Sort ``count`` keys, whose positions are among the picks, and merge them into one list."""
    sort_keys(work, count)
    for i in range(min(count, len(rows))):
        position = position_of(work.ordered[i])
        work.numbers[position] = block_rows[work.picks[position]]
    merge_keys(work.ordered, count, work.numbers, distances, rows)


@kernel
def admit_matrix(
    matrix: np.ndarray,
    block_rows: np.ndarray,
    distances: np.ndarray,
    rows: np.ndarray,
    work: Candidates,
) -> None:
    """Merge rounded distances (queries, block rows) into lists (queries, depth). NaN bars a row."""
    batch = min(len(work.picks), 2 * rows.shape[1] + 8)
    for i in range(len(matrix)):
        count, farthest = 0, distances[i, -1]
        for r in range(len(block_rows)):
            if matrix[i, r] <= farthest and comes_first(
                matrix[i, r], block_rows[r], farthest, rows[i, -1]
            ):
                work.picks[count], work.keys[count] = r, key_of(matrix[i, r] + 0.0, count)
                count += 1
            if count == batch or r == len(block_rows) - 1:
                admit(work, count, block_rows, distances[i], rows[i])
                count, farthest = 0, distances[i, -1]


@inline
def insert(distance: float, row: int, distances: np.ndarray, rows: np.ndarray, held: int) -> int:
    """Put one row in a list that holds ``held``. Quick when rows arrive nearly in order."""
    at = held
    while at > 0 and comes_first(distance, row, distances[at - 1], rows[at - 1]):
        if at < len(rows):
            distances[at], rows[at] = distances[at - 1], rows[at - 1]
        at -= 1
    if at < len(rows):
        distances[at], rows[at] = distance, row
    return min(held + 1, len(rows))


@kernel
def merge_lists(lists: Lists, others: Lists) -> None:
    """Merge ``others``, which were found among other training rows, into ``lists``."""
    depth = lists.rows.shape[2]
    for s in range(lists.rows.shape[0]):
        for q in range(lists.rows.shape[1]):
            distances, rows = lists.distances[s, q], lists.rows[s, q]
            new_distances, new_rows = others.distances[s, q], others.rows[s, q]
            old = depth - 1
            for new in range(depth - 1, -1, -1):
                old = _place(new_distances[new], new_rows[new], new, old, distances, rows)

"""The default vote: equal weights, and only hits to count.

Whole numbers, and asking only whether the truth wins, make it several times faster than the
general walk, to run and to compile.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.hashing import scramble
from knnsweep.kernels.jit import inline, kernel
from knnsweep.kernels.votes.lists import real_length, safe_lead
from knnsweep.kernels.votes.recording import EXPECTED, tie_rank

_HITS, _VOTE_TIES = range(2)


class Scratch(NamedTuple):
    voters: np.ndarray
    leaders: np.ndarray
    """Both hold labels."""
    counts: np.ndarray
    first_places: np.ndarray
    """Both by class. The counts are 0 between lists."""
    clear_hits: np.ndarray
    ties: np.ndarray
    """Both by column: the lists of one search that are not yet in the job's sums."""


def make_scratch(depth: int, n_classes: int, n_ks: int) -> Scratch:
    labels = np.zeros((2, depth), np.uint32)
    by_class, by_column = np.zeros((2, n_classes), np.int64), np.zeros((2, n_ks), np.int64)
    return Scratch(labels[0], labels[1], by_class[0], by_class[1], by_column[0], by_column[1])


@inline
def _share_of_tie(tie_break: int, scratch: Scratch, tied: int, truth: Any, draw: Any) -> float:
    """What the truth earns as one of ``tied`` leaders."""
    if tie_break == EXPECTED:
        return 1 / tied
    own, first = tie_rank(tie_break, scratch.first_places[truth], truth, draw), True
    for leader in range(tied):
        label = scratch.leaders[leader]
        first &= own <= tie_rank(tie_break, scratch.first_places[label], label, draw)
    return 1.0 if first else 0.0


@kernel(_nrt=False)
def count_plain_hits(
    lists: Any,
    labels: np.ndarray,
    ks: np.ndarray,
    start: int,
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    tie_breaks: np.ndarray,
    scratch: Scratch,
    sums: np.ndarray,
) -> None:
    """Vote at ascending ``ks``, whose columns in ``sums`` begin at ``start``.

    ``queries`` holds the truth, the salts and each slot's repeat. ``sums`` is (searches, ballots,
    2, ks): hits and tied votes. It is one function, which compiles sooner for a first sweep.
    """
    truths, salts, repeats = queries
    voters, leaders, counts, first_places, clear_hits, ties = scratch
    sure_hits = 0
    for i in range(len(lists.rows)):
        slot, query = np.uint32(lists.slots[i]), np.uint32(lists.queries[i])
        rows = lists.rows[i, : min(real_length(lists.rows[i]), ks[-1])]
        truth, n_voters = np.uint32(truths[query]), len(rows)
        if n_voters and safe_lead(labels, rows) == n_voters:
            sure_hits += labels[rows[0]] == truth
            n_voters = 0
        for place in range(n_voters - 1, -1, -1):
            label = voters[np.uint64(place)] = np.uint32(labels[np.uint32(rows[np.uint64(place)])])
            first_places[label] = place
        best = tied = own = column = 0
        for place in range(n_voters):
            label = voters[place]
            count = counts[label] = counts[label] + 1
            # Arithmetic, since a processor cannot guess these branches.
            tied &= -int(count <= best)
            leaders[np.uint64(tied)] = label
            tied, best, own = tied + (count >= best), best + (count > best), own + (label == truth)
            if ks[np.uint64(column)] > place + 1:
                continue
            clear_hits[np.uint64(column)] += (own == best) & (tied == 1)
            ties[np.uint64(column)] += tied > 1
            if (own == best) & (tied > 1):
                draw = scramble(scramble(salts[query], repeats[slot]), place + 1)
                for ballot in range(len(tie_breaks)):
                    share = _share_of_tie(tie_breaks[ballot], scratch, tied, truth, draw)
                    sums[slot, ballot, _HITS, start + column] += share
            column += 1
        for place in range(n_voters):
            counts[voters[place]] = 0
        # What the tie-breaks agree on is added once for a run of lists of one search.
        if i + 1 == len(lists.rows) or lists.slots[i + 1] != slot:
            for column in range(len(ks)):
                for ballot in range(len(tie_breaks)):
                    sums[slot, ballot, _HITS, start + column] += sure_hits + clear_hits[column]
                    sums[slot, ballot, _VOTE_TIES, start + column] += ties[column]
                clear_hits[column] = ties[column] = 0
            sure_hits = 0

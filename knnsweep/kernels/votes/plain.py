"""The default vote: equal weights, and only hits to count.

Whole numbers, and asking only whether the truth wins, make it several times faster than the
general walk, to run and to compile.
"""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.hashing import scramble
from knnsweep.kernels.jit import inline, kernel
from knnsweep.kernels.votes.lists import real_length, safe_lead
from knnsweep.kernels.votes.verdicts import EXPECTED, turn_of


class Outcomes(NamedTuple):
    """Counts of lists, by slot."""

    sure_hits: np.ndarray
    """(slots,): hits at every k."""
    clear_hits: np.ndarray
    """(slots, ks): the other hits without a tie."""
    ties: np.ndarray
    tied_hits: np.ndarray
    """(slots, tie-breaks, ks)."""


class Scratch(NamedTuple):
    voters: np.ndarray
    leaders: np.ndarray
    """Both hold labels."""
    counts: np.ndarray
    first_places: np.ndarray
    """Both by class. The counts are 0 between lists."""


def make_outcomes(n_slots: int, n_tie_breaks: int, n_ks: int) -> Outcomes:
    clear_hits, ties = np.zeros((2, n_slots, n_ks), dtype=np.int64)
    tied_hits = np.zeros((n_slots, n_tie_breaks, n_ks))
    return Outcomes(np.zeros(n_slots, dtype=np.int64), clear_hits, ties, tied_hits)


def make_scratch(depth: int, n_classes: int) -> Scratch:
    return Scratch(*np.zeros((2, depth), np.uint32), *np.zeros((2, n_classes), np.int64))


@inline
def _share_of_tie(tie_break: int, scratch: Scratch, tied: int, truth: Any, draw: Any) -> float:
    """What the truth earns as one of ``tied`` leaders."""
    if tie_break == EXPECTED:
        return 1 / tied
    own, first = turn_of(tie_break, scratch.first_places[truth], truth, draw), True
    for leader in range(tied):
        label = scratch.leaders[leader]
        first &= own <= turn_of(tie_break, scratch.first_places[label], label, draw)
    return 1.0 if first else 0.0


@kernel(_nrt=False)
def count_plain_hits(
    lists: Any,
    labels: np.ndarray,
    ks: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    tie_breaks: np.ndarray,
    scratch: Scratch,
    out: Outcomes,
) -> None:
    """Vote at ascending ``ks``. ``queries`` holds the truth, the salts and each slot's repeat."""
    truths, salts, repeats = queries
    voters, leaders, counts, first_places = scratch
    for i in range(len(lists.rows)):
        slot, query = np.uint32(lists.slots[i]), np.uint32(lists.queries[i])
        rows = lists.rows[i, : min(real_length(lists.rows[i]), ks[-1])]
        if len(rows) == 0:
            continue
        truth = np.uint32(truths[query])
        if safe_lead(labels, rows) == len(rows):
            out.sure_hits[slot] += labels[rows[0]] == truth
            continue
        for place in range(len(rows) - 1, -1, -1):
            label = voters[np.uint64(place)] = np.uint32(labels[np.uint32(rows[np.uint64(place)])])
            first_places[label] = place
        best = tied = own = column = 0
        for place in range(len(rows)):
            label = voters[place]
            count = counts[label] = counts[label] + 1
            # Arithmetic, since a processor cannot guess these branches.
            tied &= -int(count <= best)
            leaders[np.uint64(tied)] = label
            tied, best, own = tied + (count >= best), best + (count > best), own + (label == truth)
            if ks[np.uint64(column)] > place + 1:
                continue
            out.clear_hits[slot, np.uint64(column)] += (own == best) & (tied == 1)
            out.ties[slot, np.uint64(column)] += tied > 1
            if (own == best) & (tied > 1):
                draw = scramble(scramble(salts[query], repeats[slot]), place + 1)
                for ballot in range(len(tie_breaks)):
                    share = _share_of_tie(tie_breaks[ballot], scratch, tied, truth, draw)
                    out.tied_hits[slot, ballot, column] += share
            column += 1
        for place in range(len(rows)):
            counts[voters[place]] = 0

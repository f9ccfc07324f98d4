"""From a vote's class totals to the statistics of each ballot.

Classes that got a vote are *candidates*, numbered in the order in which they first appear among
the neighbours. All the work is over candidates, so it does not grow with the number of classes.
"""

import math
from typing import NamedTuple

import numpy as np

from knnsweep.kernels.hashing import scramble
from knnsweep.kernels.jit import inline, routine
from knnsweep.kernels.votes.weights import TIE

TIE_BREAKS = ("nearest", "random", "smallest", "expected")
NEAREST, RANDOM, SMALLEST, EXPECTED = range(4)
TOP = 5
LEAST_PROBABILITY = 1e-15


class Offsets(NamedTuple):
    """Where each statistic starts in a job's (searches, ballots, statistics, ks) sums.

    -1 if it is unwanted. One that is kept by class takes several places.
    """

    hits: int
    vote_ties: int
    top5_hits: int
    log_losses: int
    squared_log_losses: int
    class_hits: int
    class_claims: int
    confusion: int


class QueryRecord(NamedTuple):
    """One query of one search, and where its results go."""

    sums: np.ndarray
    """(ballots, statistics, ks): the search's own."""
    predictions: np.ndarray
    """(ballots, ks), or empty."""
    probabilities: np.ndarray
    """(classes,), or empty."""
    offsets: Offsets
    n_classes: int
    truth: int
    salt: np.uint64


class Count(NamedTuple):
    """A vote at one k."""

    totals: np.ndarray
    classes: np.ndarray
    """Both by candidate."""
    column: int
    k: int


@inline
def tie_rank(tie_break: int, candidate: int, label: int, draw: np.uint64) -> np.uint64:
    """Among tied candidates, the lowest rank goes first."""
    if tie_break == RANDOM:
        return scramble(draw, label)
    return np.uint64(label if tie_break == SMALLEST else candidate)


@inline
def _add(by_k: np.ndarray, start: int, stop: int, amount: float) -> None:
    for column in range(np.uint64(start), np.uint64(stop)):
        by_k[column] += amount


@inline
def _credit(
    record: QueryRecord, ballot: int, start: int, stop: int, label: int, share: float
) -> None:
    """Give a class a share of the win in some columns."""
    sums, offsets = record.sums[ballot], record.offsets
    if label == record.truth:
        _add(sums[offsets.hits], start, stop, share)
        if offsets.class_hits >= 0:
            _add(sums[offsets.class_hits + label], start, stop, share)
    if offsets.class_claims >= 0:
        _add(sums[offsets.class_claims + label], start, stop, share)
    if offsets.confusion >= 0:
        _add(sums[offsets.confusion + record.truth * record.n_classes + label], start, stop, share)


@routine
def record_winner(
    record: QueryRecord, ballots: np.ndarray, start: int, stop: int, label: int
) -> None:
    """Record a clear winner for a run of columns. ``ballots`` is by tie-break, -1 for none."""
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot >= 0:
            _credit(record, ballot, start, stop, label, 1.0)
            if len(record.predictions):
                for column in range(start, stop):
                    record.predictions[ballot, column] = label


@routine
def break_ties(record: QueryRecord, ballots: np.ndarray, count: Count, best: float) -> None:
    """Record one column's winner under each tie-break, given the largest total."""
    totals, classes, column, k = count
    floor, draw = best * (1 - TIE), scramble(record.salt, k)
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot < 0:
            continue
        tied, winner, first = 0, 0, np.uint64(0)
        for candidate in range(len(totals)):
            if totals[candidate] >= floor:
                rank = tie_rank(tie_break, candidate, classes[candidate], draw)
                if tied == 0 or rank < first:
                    winner, first = candidate, rank
                tied += 1
        record.sums[ballot, record.offsets.vote_ties, column] += tied > 1
        if len(record.predictions):
            record.predictions[ballot, column] = classes[winner]
        shared = tie_break == EXPECTED
        for candidate in range(winner, len(totals) if shared else winner + 1):
            if totals[candidate] >= floor:
                share = 1 / tied if shared else 1.0
                _credit(record, ballot, column, column + 1, classes[candidate], share)


@inline
def _top_share(count: Count, truth: int, tie_break: int, draw: np.uint64) -> float:
    """The hit that candidate ``truth`` earns for being among the first ``TOP``."""
    totals, classes = count.totals, count.classes
    own, own_rank = totals[truth], tie_rank(tie_break, truth, classes[truth], draw)
    above = tied = ahead = 0
    for candidate in range(len(totals)):
        if own < totals[candidate] * (1 - TIE):
            above += 1
            if above == TOP:
                return 0.0
        elif totals[candidate] >= own * (1 - TIE):
            tied += 1
            ahead += tie_rank(tie_break, candidate, classes[candidate], draw) < own_rank
    if tie_break == EXPECTED:
        return min((TOP - above) / tied, 1.0)
    return 1.0 if above + ahead < TOP else 0.0


@inline
def wants_shares(offsets: Offsets, probabilities: np.ndarray) -> bool:
    """Whether anything reads more of a vote than who won it."""
    return offsets.top5_hits >= 0 or offsets.log_losses >= 0 or probabilities.size > 0


@routine
def record_shares(
    record: QueryRecord, ballots: np.ndarray, count: Count, truth: int, mass: float
) -> None:
    """Record what depends on every total. ``truth`` is a candidate, or out of their range."""
    totals, classes, column, k = count
    own = totals[truth] if 0 <= truth < len(totals) else 0.0
    offsets = record.offsets
    loss = -math.log(max(own / mass, LEAST_PROBABILITY)) if offsets.log_losses >= 0 else 0.0
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot >= 0 and offsets.log_losses >= 0:
            record.sums[ballot, offsets.log_losses, column] += loss
            record.sums[ballot, offsets.squared_log_losses, column] += loss * loss
        if ballot >= 0 and offsets.top5_hits >= 0 and own > 0:
            hit = _top_share(count, truth, tie_break, scramble(record.salt, k))
            record.sums[ballot, offsets.top5_hits, column] += hit
    if len(record.probabilities):
        for candidate in range(len(totals)):
            record.probabilities[classes[candidate]] = totals[candidate] / mass

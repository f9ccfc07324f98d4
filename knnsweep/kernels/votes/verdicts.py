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


class Lines(NamedTuple):
    """Where each statistic starts in a sheet (searches, ballots, lines, ks); -1 if unwanted."""

    hits: int
    vote_ties: int
    top5_hits: int
    log_losses: int
    squared_log_losses: int
    class_hits: int
    class_claims: int
    confusion: int


class Case(NamedTuple):
    """One query of one search, and where its verdicts go."""

    page: np.ndarray
    """(ballots, lines, ks): the search's part of the sheet."""
    predictions: np.ndarray
    """(ballots, ks), or empty."""
    probabilities: np.ndarray
    """(classes,), or empty."""
    lines: Lines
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
def turn_of(tie_break: int, candidate: int, label: int, draw: np.uint64) -> np.uint64:
    """Among tied candidates, the lowest turn goes first."""
    if tie_break == RANDOM:
        return scramble(draw, label)
    return np.uint64(label if tie_break == SMALLEST else candidate)


@inline
def _add(line: np.ndarray, start: int, stop: int, amount: float) -> None:
    for column in range(np.uint64(start), np.uint64(stop)):
        line[column] += amount


@inline
def _credit(case: Case, ballot: int, start: int, stop: int, label: int, share: float) -> None:
    """Give a class a share of the win in some columns."""
    page, lines = case.page[ballot], case.lines
    if label == case.truth:
        _add(page[lines.hits], start, stop, share)
        if lines.class_hits >= 0:
            _add(page[lines.class_hits + label], start, stop, share)
    if lines.class_claims >= 0:
        _add(page[lines.class_claims + label], start, stop, share)
    if lines.confusion >= 0:
        _add(page[lines.confusion + case.truth * case.n_classes + label], start, stop, share)


@routine
def award(case: Case, ballots: np.ndarray, start: int, stop: int, label: int) -> None:
    """Record a clear winner for a run of columns. ``ballots`` is by tie-break, -1 for none."""
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot >= 0:
            _credit(case, ballot, start, stop, label, 1.0)
            if len(case.predictions):
                for column in range(start, stop):
                    case.predictions[ballot, column] = label


@routine
def decide(case: Case, ballots: np.ndarray, count: Count, best: float) -> None:
    """Record one column's winner under each tie-break, given the largest total."""
    totals, classes, column, k = count
    floor, draw = best * (1 - TIE), scramble(case.salt, k)
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot < 0:
            continue
        tied, winner, first = 0, 0, np.uint64(0)
        for candidate in range(len(totals)):
            if totals[candidate] >= floor:
                turn = turn_of(tie_break, candidate, classes[candidate], draw)
                if tied == 0 or turn < first:
                    winner, first = candidate, turn
                tied += 1
        case.page[ballot, case.lines.vote_ties, column] += tied > 1
        if len(case.predictions):
            case.predictions[ballot, column] = classes[winner]
        shared = tie_break == EXPECTED
        for candidate in range(winner, len(totals) if shared else winner + 1):
            if totals[candidate] >= floor:
                share = 1 / tied if shared else 1.0
                _credit(case, ballot, column, column + 1, classes[candidate], share)


@inline
def _top_share(count: Count, truth: int, tie_break: int, draw: np.uint64) -> float:
    """The hit that candidate ``truth`` earns for being among the first ``TOP``."""
    totals, classes = count.totals, count.classes
    own, own_turn = totals[truth], turn_of(tie_break, truth, classes[truth], draw)
    above = tied = ahead = 0
    for candidate in range(len(totals)):
        if own < totals[candidate] * (1 - TIE):
            above += 1
            if above == TOP:
                return 0.0
        elif totals[candidate] >= own * (1 - TIE):
            tied += 1
            ahead += turn_of(tie_break, candidate, classes[candidate], draw) < own_turn
    if tie_break == EXPECTED:
        return min((TOP - above) / tied, 1.0)
    return 1.0 if above + ahead < TOP else 0.0


@inline
def wants_shares(lines: Lines, probabilities: np.ndarray) -> bool:
    """Whether anything reads more of a vote than who won it."""
    return lines.top5_hits >= 0 or lines.log_losses >= 0 or probabilities.size > 0


@routine
def rate_shares(case: Case, ballots: np.ndarray, count: Count, truth: int, mass: float) -> None:
    """Record what depends on every total. ``truth`` is a candidate, or out of their range."""
    totals, classes, column, k = count
    own = totals[truth] if 0 <= truth < len(totals) else 0.0
    lines = case.lines
    loss = -math.log(max(own / mass, LEAST_PROBABILITY)) if lines.log_losses >= 0 else 0.0
    for tie_break in range(len(ballots)):
        ballot = ballots[tie_break]
        if ballot >= 0 and lines.log_losses >= 0:
            case.page[ballot, lines.log_losses, column] += loss
            case.page[ballot, lines.squared_log_losses, column] += loss * loss
        if ballot >= 0 and lines.top5_hits >= 0 and own > 0:
            hit = _top_share(count, truth, tie_break, scramble(case.salt, k))
            case.page[ballot, lines.top5_hits, column] += hit
    if len(case.probabilities):
        for candidate in range(len(totals)):
            case.probabilities[classes[candidate]] = totals[candidate] / mass

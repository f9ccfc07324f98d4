"""Class votes at every k of a list, in one walk along it."""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.hashing import scramble
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.votes.lists import real_length, safe_lead
from knnsweep.kernels.votes.moments import TERMS, add_moments, weighted_sum, widen
from knnsweep.kernels.votes.recording import (
    Count,
    Offsets,
    QueryRecord,
    break_ties,
    record_shares,
    record_winner,
    wants_shares,
)
from knnsweep.kernels.votes.weights import TIE, bandwidth_for, count_voters, weight

_TIED = -1

Top = tuple[int, float, float]
"""The leading candidate, its total and the runner-up's."""


class JobRecord(NamedTuple):
    """What a job knows of its queries, and what it has recorded."""

    truth: np.ndarray
    salts: np.ndarray
    repeats: np.ndarray
    sums: np.ndarray
    """(searches, ballots, statistics, ks)."""
    predictions: np.ndarray
    """(searches, ballots, ks, queries), with no ballots if unwanted."""
    probabilities: np.ndarray
    """(queries, classes), with no classes if unwanted."""
    offsets: Offsets
    n_classes: int


class Votes(NamedTuple):
    """The votes to hold."""

    rules: np.ndarray
    ballots: np.ndarray
    """(rules, tie-breaks): ballot numbers, or -1."""
    ks: np.ndarray
    """Ascending; one for each column of the sums."""
    start: int
    stop: int
    """The columns to fill."""


class Scratch(NamedTuple):
    candidate_of_class: np.ndarray
    """-1 between lists."""
    candidate_of_voter: np.ndarray
    classes: np.ndarray
    totals: np.ndarray
    moments: np.ndarray
    """These three are by candidate."""


def make_scratch(depth: int, n_classes: int) -> Scratch:
    most = min(depth, n_classes)
    return Scratch(
        candidate_of_class=np.full(n_classes, -1, dtype=np.int32),
        candidate_of_voter=np.zeros(depth, dtype=np.int32),
        classes=np.zeros(most, dtype=np.int32),
        totals=np.zeros(most),
        moments=np.zeros((most, TERMS)),
    )


@inline
def _record_of(job: JobRecord, slot: int, query: int) -> QueryRecord:
    return QueryRecord(
        job.sums[slot],
        job.predictions[slot, :, :, query],
        job.probabilities[query],
        job.offsets,
        job.n_classes,
        np.int64(job.truth[query]),  # type: ignore[arg-type]
        scramble(job.salts[query], job.repeats[slot]),
    )


@inline
def _number_classes(labels: np.ndarray, rows: np.ndarray, scratch: Scratch) -> int:
    """Number a list's classes as they appear, and count them."""
    found = 0
    for place in range(len(rows)):
        label = np.uint32(labels[np.uint32(rows[place])])
        if scratch.candidate_of_class[label] < 0:
            scratch.candidate_of_class[label], scratch.classes[found] = found, label
            found += 1
        scratch.candidate_of_voter[place] = scratch.candidate_of_class[label]
    return found


@inline
def _new_top(top: Top, candidate: int, total: float) -> Top:
    """The top once a candidate's total has risen."""
    leader, best, second = top
    if candidate != leader:
        second = max(second, min(best, total))
    return candidate if total > best else leader, max(best, total), second


@routine
def _recount(
    rule: Any,
    distances: np.ndarray,
    class_weights: np.ndarray,
    scratch: Scratch,
    span: tuple[int, ...],
) -> tuple[int, Top, float]:
    """Admit more voters under an adaptive bandwidth, which changes every total.

    ``span`` holds the voters before and after, and the candidates before. Returns the candidates
    after, the top and the sum of the totals.
    """
    before, voters, seen = span
    moments, bandwidth = scratch.moments, bandwidth_for(rule, distances, voters)
    widen(rule, moments[:seen], bandwidth_for(rule, distances, before), bandwidth)
    for place in range(before, voters):
        candidate = scratch.candidate_of_voter[place]
        if candidate == seen:
            seen += 1
            for order in range(TERMS):
                moments[candidate, order] = 0.0
        value = class_weights[place] if rule.balanced else 1.0
        add_moments(rule, moments[candidate], value, distances[place], distances[0], bandwidth)
    top, mass = (0, 0.0, 0.0), 0.0
    for candidate in range(seen):
        total = weighted_sum(rule, moments[candidate], distances[0], bandwidth)
        scratch.totals[candidate] = total
        top, mass = _new_top(top, candidate, total), mass + total
    return seen, top, mass


@routine
def _walk(
    record: QueryRecord,
    votes: Votes,
    index: int,
    distances: np.ndarray,
    class_weights: np.ndarray,
    scratch: Scratch,
    columns: tuple[int, int],
) -> None:
    """Hold one rule's vote in some columns. Those before them went to the nearest's class."""
    rule, ballots, totals = votes.rules[index], votes.ballots[index], scratch.totals
    detailed = wants_shares(record.offsets, record.probabilities)
    voters, seen, top, mass = 0, 0, (0, 0.0, 0.0), 0.0
    # A winner is recorded once for the whole run of columns that it holds.
    holder, since = 0, votes.start
    for column in range(columns[0], columns[1]):
        before, voters = voters, count_voters(rule, distances, votes.ks[column], voters)
        if rule.adaptive:
            span = before, voters, seen
            seen, top, mass = _recount(rule, distances, class_weights, scratch, span)
        else:
            for place in range(np.uint64(before), np.uint64(voters)):
                candidate = scratch.candidate_of_voter[place]
                vote = weight(rule, distances[place], distances[0], rule.bandwidth)
                vote *= class_weights[place] if rule.balanced else 1.0
                total = vote + (totals[candidate] if candidate < seen else 0.0)
                totals[candidate], seen = total, max(seen, candidate + 1)
                top, mass = _new_top(top, candidate, total), mass + vote
        leader, best, second = top
        winner = leader if second < best * (1 - TIE) else _TIED
        if winner != holder:
            if holder != _TIED:
                record_winner(record, ballots, since, column, scratch.classes[holder])
            holder, since = winner, column
        if winner == _TIED or detailed:
            count = Count(totals[:seen], scratch.classes, column, votes.ks[column])
            if winner == _TIED:
                break_ties(record, ballots, count, best)
            if detailed:
                truth = scratch.candidate_of_class[record.truth]
                record_shares(record, ballots, count, truth, mass)
    if holder != _TIED:
        record_winner(record, ballots, since, columns[1], scratch.classes[holder])


@kernel(_nrt=False)
def vote_on_lists(
    lists: Any,
    reaches: np.ndarray,
    labels: np.ndarray,
    class_weights: np.ndarray,
    votes: Votes,
    job: JobRecord,
    scratch: Scratch,
) -> None:
    """Record every rule's vote on ``lists``, which are Neighbours.

    A rule that includes ties stops at each list's column in ``reaches``. ``class_weights`` is
    (lists, depth), and scales the votes of balanced rules. Both are empty if no rule reads them.
    """
    detailed = wants_shares(job.offsets, job.probabilities)
    most = lists.rows.shape[1] if len(reaches) else votes.ks[votes.stop - 1]
    for i in range(len(lists.rows)):
        length = real_length(lists.rows[i])
        if length == 0:
            continue
        distances, rows = lists.distances[i, :length], lists.rows[i, : min(length, most)]
        record = _record_of(job, lists.slots[i], lists.queries[i])
        lead = 0 if detailed else safe_lead(labels, rows)
        found = 0
        for index in range(len(votes.rules)):
            rule = votes.rules[index]
            safe = 0 if rule.balanced else lead
            stop = votes.stop
            if rule.include_ties:
                stop = reaches[i]
                while 0 < safe < length and distances[safe] == distances[safe - 1]:
                    safe -= 1
            if safe == len(rows):
                record_winner(record, votes.ballots[index], votes.start, stop, labels[rows[0]])
                continue
            start = votes.start
            while start < stop and votes.ks[start] <= safe:
                start += 1
            if found == 0:
                found = _number_classes(labels, rows, scratch)
            _walk(record, votes, index, distances, class_weights[i], scratch, (start, stop))
        for candidate in range(found):
            scratch.candidate_of_class[scratch.classes[candidate]] = -1


@kernel(_nrt=False)
def vote_on_totals(
    slot: int,
    queries: np.ndarray,
    starts: np.ndarray,
    totals: np.ndarray,
    classes: np.ndarray,
    votes: Votes,
    job: JobRecord,
) -> None:
    """Record finished votes, each for the columns from its query's entry in ``starts``.

    ``totals`` is (rules, queries, candidates) and ``classes`` (queries, candidates).
    """
    for i in range(len(queries)):
        record = _record_of(job, slot, queries[i])
        for index in range(len(votes.rules)):
            best, mass, truth = 0.0, 0.0, -1
            for candidate in range(classes.shape[1]):
                total = totals[index, i, candidate]
                best, mass = max(best, total), mass + total
                if classes[i, candidate] == record.truth:
                    truth = candidate
            for column in range(starts[i], votes.stop):
                count = Count(totals[index, i], classes[i], column, votes.ks[column])
                break_ties(record, votes.ballots[index], count, best)
                record_shares(record, votes.ballots[index], count, truth, mass)


@kernel(_nrt=False)
def add_by_class(weights: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    """Add (queries, rows) weights to (queries, classes) totals."""
    for query in range(len(weights)):
        for row in range(len(labels)):
            totals[query, labels[row]] += weights[query, row]


@kernel(_nrt=False)
def note_first_members(
    distances: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    first_distances: np.ndarray,
    first_rows: np.ndarray,
) -> None:
    """Keep each class's nearest row to each query, as blocks of ascending rows go by."""
    for query in range(len(distances)):
        for row in range(len(rows)):
            if distances[query, row] < first_distances[query, labels[row]]:
                first_distances[query, labels[row]] = distances[query, row]
                first_rows[query, labels[row]] = rows[row]

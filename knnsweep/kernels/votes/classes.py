"""Class votes at every k of a list, in one walk along it."""

from typing import Any, NamedTuple

import numpy as np

from knnsweep.kernels.hashing import scramble
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.votes.lists import real_length, safe_lead
from knnsweep.kernels.votes.moments import TERMS, add_moments, weighted_sum, widen
from knnsweep.kernels.votes.verdicts import (
    Case,
    Count,
    Lines,
    award,
    decide,
    rate_shares,
    wants_shares,
)
from knnsweep.kernels.votes.weights import TIE, bandwidth_for, count_voters, weight

_TIED = -1


class Register(NamedTuple):
    """What a job knows of its queries, and what it has recorded."""

    truth: np.ndarray
    salts: np.ndarray
    repeats: np.ndarray
    sheet: np.ndarray
    """(searches, ballots, lines, ks)."""
    predictions: np.ndarray
    """(searches, ballots, ks, queries), with no ballots if unwanted."""
    probabilities: np.ndarray
    """(queries, classes), with no classes if unwanted."""
    lines: Lines
    n_classes: int


class Agenda(NamedTuple):
    """The votes to hold."""

    rules: np.ndarray
    ballots: np.ndarray
    """(rules, tie-breaks): ballot numbers, or -1."""
    ks: np.ndarray
    """Ascending; a column of the sheet each."""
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


def make_scratch(depth: int, n_classes: int) -> Scratch:
    most = min(depth, n_classes)
    numbers = (np.full(size, -1, dtype=np.int32) for size in (n_classes, depth, most))
    return Scratch(*numbers, np.zeros(most), np.zeros((most, TERMS)))  # type: ignore[call-arg]


@inline
def _open_case(register: Register, slot: int, query: int) -> Case:
    return Case(
        register.sheet[slot],
        register.predictions[slot, :, :, query],
        register.probabilities[query],
        register.lines,
        register.n_classes,
        np.int64(register.truth[query]),  # type: ignore[arg-type]
        scramble(register.salts[query], register.repeats[slot]),
    )


@inline
def _nominate(labels: np.ndarray, rows: np.ndarray, scratch: Scratch) -> int:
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
def _rank(
    podium: tuple[int, float, float], candidate: int, total: float
) -> tuple[int, float, float]:
    """The leader, its total and the runner-up's, once a candidate's total has risen."""
    leader, best, second = podium
    if candidate != leader:
        second = max(second, min(best, total))
    return candidate if total > best else leader, max(best, total), second


@routine
def _recount(
    rule: Any, distances: np.ndarray, worth: np.ndarray, scratch: Scratch, span: tuple[int, ...]
) -> tuple[int, tuple[int, float, float], float]:
    """Admit more voters under an adaptive bandwidth, which changes every total.

    ``span`` holds the voters before and after, and the candidates before. Returns the candidates
    after, the podium and the sum of the totals.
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
        value = worth[place] if rule.balanced else 1.0
        add_moments(rule, moments[candidate], value, distances[place], distances[0], bandwidth)
    podium, mass = (0, 0.0, 0.0), 0.0
    for candidate in range(seen):
        total = weighted_sum(rule, moments[candidate], distances[0], bandwidth)
        scratch.totals[candidate] = total
        podium, mass = _rank(podium, candidate, total), mass + total
    return seen, podium, mass


@routine
def _walk(
    case: Case,
    agenda: Agenda,
    index: int,
    distances: np.ndarray,
    worth: np.ndarray,
    scratch: Scratch,
    columns: tuple[int, int],
) -> None:
    """Hold one rule's vote in some columns. Those before them went to the nearest's class."""
    rule, ballots, totals = agenda.rules[index], agenda.ballots[index], scratch.totals
    detailed = wants_shares(case.lines, case.probabilities)
    voters, seen, podium, mass = 0, 0, (0, 0.0, 0.0), 0.0
    holder, since = 0, agenda.start
    for column in range(columns[0], columns[1]):
        before, voters = voters, count_voters(rule, distances, agenda.ks[column], voters)
        if rule.adaptive:
            seen, podium, mass = _recount(rule, distances, worth, scratch, (before, voters, seen))
        else:
            for place in range(np.uint64(before), np.uint64(voters)):
                candidate = scratch.candidate_of_voter[place]
                vote = weight(rule, distances[place], distances[0], rule.bandwidth)
                vote *= worth[place] if rule.balanced else 1.0
                total = vote + (totals[candidate] if candidate < seen else 0.0)
                totals[candidate], seen = total, max(seen, candidate + 1)
                podium, mass = _rank(podium, candidate, total), mass + vote
        leader, best, second = podium
        winner = leader if second < best * (1 - TIE) else _TIED
        if winner != holder:
            if holder != _TIED:
                award(case, ballots, since, column, scratch.classes[holder])
            holder, since = winner, column
        if winner == _TIED or detailed:
            count = Count(totals[:seen], scratch.classes, column, agenda.ks[column])
            if winner == _TIED:
                decide(case, ballots, count, best)
            if detailed:
                rate_shares(case, ballots, count, scratch.candidate_of_class[case.truth], mass)
    if holder != _TIED:
        award(case, ballots, since, columns[1], scratch.classes[holder])


@kernel(_nrt=False)
def vote_on_lists(
    lists: Any,
    reaches: np.ndarray,
    labels: np.ndarray,
    worths: np.ndarray,
    agenda: Agenda,
    register: Register,
    scratch: Scratch,
) -> None:
    """Record every rule's vote on ``lists``, which are Neighbours.

    A rule that includes ties stops at each list's column in ``reaches``. ``worths`` is
    (lists, depth), and scales the votes of balanced rules. Both are empty if no rule reads them.
    """
    detailed = wants_shares(register.lines, register.probabilities)
    most = lists.rows.shape[1] if len(reaches) else agenda.ks[agenda.stop - 1]
    for i in range(len(lists.rows)):
        length = real_length(lists.rows[i])
        if length == 0:
            continue
        distances, rows = lists.distances[i, :length], lists.rows[i, : min(length, most)]
        case = _open_case(register, lists.slots[i], lists.queries[i])
        lead, found = 0 if detailed else safe_lead(labels, rows), 0
        for index in range(len(agenda.rules)):
            rule = agenda.rules[index]
            safe, stop = 0 if rule.balanced else lead, agenda.stop
            if rule.include_ties:
                stop = reaches[i]
                while 0 < safe < length and distances[safe] == distances[safe - 1]:
                    safe -= 1
            if safe == len(rows):
                award(case, agenda.ballots[index], agenda.start, stop, labels[rows[0]])
                continue
            start = agenda.start
            while start < stop and agenda.ks[start] <= safe:
                start += 1
            if found == 0:
                found = _nominate(labels, rows, scratch)
            _walk(case, agenda, index, distances, worths[i], scratch, (start, stop))
        for candidate in range(found):
            scratch.candidate_of_class[scratch.classes[candidate]] = -1


@kernel(_nrt=False)
def vote_on_totals(
    slot: int,
    queries: np.ndarray,
    starts: np.ndarray,
    totals: np.ndarray,
    classes: np.ndarray,
    agenda: Agenda,
    register: Register,
) -> None:
    """Record finished votes, each for the columns from its query's entry in ``starts``.

    ``totals`` is (rules, queries, candidates) and ``classes`` (queries, candidates).
    """
    for i in range(len(queries)):
        case = _open_case(register, slot, queries[i])
        for index in range(len(agenda.rules)):
            best, mass, truth = 0.0, 0.0, -1
            for candidate in range(classes.shape[1]):
                total = totals[index, i, candidate]
                best, mass = max(best, total), mass + total
                if classes[i, candidate] == case.truth:
                    truth = candidate
            for column in range(starts[i], agenda.stop):
                count = Count(totals[index, i], classes[i], column, agenda.ks[column])
                decide(case, agenda.ballots[index], count, best)
                rate_shares(case, agenda.ballots[index], count, truth, mass)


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

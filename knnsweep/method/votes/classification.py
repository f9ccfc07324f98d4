"""Votes for classes."""

import math
from functools import cached_property

import numpy as np

from knnsweep.kernels.votes import classes, plain
from knnsweep.kernels.votes.recording import Offsets
from knnsweep.method.neighbours import Neighbours, Surroundings
from knnsweep.method.votes.pieces import by_slot, piece_size
from knnsweep.method.votes.streaming import StreamedVote
from knnsweep.method.votes.voting import Voting


class Classification:
    """A job's class votes."""

    def __init__(
        self,
        voting: Voting,
        labels: np.ndarray,
        truth: np.ndarray,
        salts: np.ndarray,
        repeats: np.ndarray,
        surroundings: Surroundings,
    ) -> None:
        self.voting, self.surroundings = voting, surroundings
        self.labels = np.require(labels, np.int32, ["C", "W"])

        offsets, n_statistics = dict.fromkeys(Offsets._fields, -1), 0
        for name, shape in voting.class_shapes.items():
            offsets[name] = n_statistics
            n_statistics += math.prod(shape)
        n_slots, n_ballots, n_ks = len(repeats), len(voting.ballots), len(voting.ks)
        n_predicted = n_ballots if "predictions" in voting.keep else 0
        n_probabilities = voting.n_classes if "probabilities" in voting.keep else 0
        self.job = classes.JobRecord(
            truth=np.require(truth, np.int32, ["C", "W"]),
            salts=np.require(salts, np.uint64, ["C", "W"]),
            repeats=np.require(repeats, np.int64, ["C", "W"]),
            sums=np.zeros((n_slots, n_ballots, n_statistics, n_ks)),
            predictions=np.full((n_slots, n_predicted, n_ks, len(truth)), np.nan),
            probabilities=np.zeros((len(truth), n_probabilities)),
            offsets=Offsets(**offsets),
            n_classes=int(voting.n_classes),
        )
        self.class_rows = np.zeros((n_slots, voting.n_classes), dtype=np.int64)

    @property
    def predictions(self) -> np.ndarray:
        return self.job.predictions[..., None]

    def bytes_per_streamed_query(self, lists: Neighbours) -> int:
        rules, _ = self.voting.shared_rules
        return 8 * self.voting.n_classes * (2 * len(rules) + 4)

    def count_queries(self, lists: Neighbours) -> None:
        if "class_rows" in self.voting.statistics:
            np.add.at(self.class_rows, (lists.slots, self.job.truth[lists.queries]), 1)

    def add_lists(self, lists: Neighbours, start: int, stop: int, reaches: np.ndarray) -> None:
        voting = self.voting
        if voting.is_plain:
            self._add_plain(lists, start, stop)
            return
        votes = classes.Votes(*voting.shared_rules, voting.column_ks, start, stop)
        scratch = classes.make_scratch(lists.rows.shape[1], voting.n_classes)
        class_weights = self._class_weights(lists)
        classes.vote_on_lists(lists, reaches, self.labels, class_weights, votes, self.job, scratch)

    def add_streamed(self, vote: StreamedVote) -> None:
        rules, ballots = self.voting.shared_rules
        chosen = vote.takes_part(rules)
        totals, order = self._streamed_totals(vote, rules[chosen])
        votes = classes.Votes(rules[chosen], ballots[chosen], self.voting.column_ks, 0, vote.stop)
        classes.vote_on_totals(vote.slot, vote.queries, vote.starts, totals, order, votes, self.job)

    def cell_sums(self) -> dict[str, np.ndarray]:
        sums, by_cell = {}, self.job.sums.swapaxes(2, 3)
        for name, shape in self.voting.class_shapes.items():
            start = getattr(self.job.offsets, name)
            own = by_cell[..., start : start + math.prod(shape)]
            sums[name] = own.reshape(*by_cell.shape[:3], *shape)
        return sums

    def search_sums(self) -> dict[str, np.ndarray]:
        return {"class_rows": self.class_rows[:, None, None]}

    def _add_plain(self, lists: Neighbours, start: int, stop: int) -> None:
        job, ks = self.job, self.voting.column_ks[start:stop]
        queries, tie_breaks = (job.truth, job.salts, job.repeats), self.voting.tie_breaks
        plain.count_plain_hits(
            lists, self.labels, ks, start, queries, tie_breaks, self._plain_scratch, job.sums
        )

    @cached_property
    def _plain_scratch(self) -> plain.Scratch:
        depth = min(self.voting.largest_k, len(self.labels))
        return plain.make_scratch(depth, self.voting.n_classes, len(self.voting.ks))

    def _streamed_totals(
        self, vote: StreamedVote, rules: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(rules, queries, classes) totals and (queries, classes) labels, nearest class first."""
        shape = len(vote.queries), self.voting.n_classes
        totals = np.zeros((len(rules), *shape))
        first_distances, first_rows = np.full(shape, np.inf), np.zeros(shape, dtype=np.int32)
        vote.prepare(rules)
        for rows, distances, _ in vote.sightings():
            labels = self.labels[rows]
            classes.note_first_members(distances, rows, labels, first_distances, first_rows)
            for rule, by_class in zip(rules, totals, strict=True):
                classes.add_by_class(vote.weights(rule, distances), labels, by_class)
        if rules["balanced"].any():
            counts = self.surroundings.class_counts(vote.slot, vote.queries)
            totals[rules["balanced"]] /= np.maximum(counts, 1)
        order = np.lexsort((first_rows, first_distances)).astype(np.int32)
        return np.ascontiguousarray(np.take_along_axis(totals, order[None], axis=2)), order

    def _class_weights(self, lists: Neighbours) -> np.ndarray:
        """What scales each listed row's vote once classes are balanced."""
        if not self.voting.rules["balanced"].any():
            return np.empty((len(lists.rows), 0))
        weights = np.empty(lists.rows.shape)
        for slot, which in by_slot(lists.slots, piece_size(8 * self.voting.n_classes)):
            counts = self.surroundings.class_counts(slot, lists.queries[which])
            own = np.take_along_axis(counts, self.labels[lists.rows[which]], axis=1)
            weights[which] = 1 / np.maximum(own, 1)
        return weights

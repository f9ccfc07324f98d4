"""Votes for classes."""

import math

import numpy as np

from knnsweep.kernels.votes import classes, plain
from knnsweep.kernels.votes.verdicts import TIE_BREAKS, Lines
from knnsweep.method.neighbours import Neighbours, Surroundings
from knnsweep.method.votes.batches import batch_size, by_slot
from knnsweep.method.votes.crowds import Crowd
from knnsweep.method.votes.voting import Voting


class Classification:
    """A job's class votes. Ballots that differ only in their tie-break share a rule."""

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
        self.rules, rule_of = np.unique(voting.rules, return_inverse=True)
        self.ballots = np.full((len(self.rules), len(TIE_BREAKS)), -1)
        self.tie_breaks = np.array([TIE_BREAKS.index(b["tie_break"]) for b in voting.ballots])
        self.ballots[rule_of, self.tie_breaks] = np.arange(len(voting.ballots))

        starts, n_lines = dict.fromkeys(Lines._fields, -1), 0
        for name, shape in voting.class_shapes.items():
            starts[name], n_lines = n_lines, n_lines + math.prod(shape)
        n_slots, n_ballots, n_ks = len(repeats), len(voting.ballots), len(voting.ks)
        predicted = n_ballots * ("predictions" in voting.keep)
        self.register = classes.Register(
            truth=np.require(truth, np.int32, ["C", "W"]),
            salts=np.require(salts, np.uint64, ["C", "W"]),
            repeats=np.require(repeats, np.int64, ["C", "W"]),
            sheet=np.zeros((n_slots, n_ballots, n_lines, n_ks)),
            predictions=np.full((n_slots, predicted, n_ks, len(truth)), np.nan),
            probabilities=np.zeros(
                (len(truth), voting.n_classes * ("probabilities" in voting.keep))
            ),
            lines=Lines(**starts),
            n_classes=int(voting.n_classes),
        )
        self.class_rows = np.zeros((n_slots, voting.n_classes), dtype=np.int64)

    @property
    def predictions(self) -> np.ndarray:
        return self.register.predictions[..., None]

    def bytes_per_crowd_query(self, lists: Neighbours) -> int:
        return 8 * self.voting.n_classes * (2 * len(self.rules) + 4)

    def count_queries(self, lists: Neighbours) -> None:
        if "class_rows" in self.voting.statistics:
            np.add.at(self.class_rows, (lists.slots, self.register.truth[lists.queries]), 1)

    def add_lists(self, lists: Neighbours, start: int, stop: int, reaches: np.ndarray) -> None:
        if self.voting.is_plain:
            self._add_plain(lists, start, stop)
            return
        agenda = classes.Agenda(self.rules, self.ballots, self.voting.column_ks, start, stop)
        scratch = classes.make_scratch(lists.rows.shape[1], self.voting.n_classes)
        worths = self._worths(lists)
        classes.vote_on_lists(lists, reaches, self.labels, worths, agenda, self.register, scratch)

    def add_crowd(self, crowd: Crowd) -> None:
        chosen = crowd.takes_part(self.rules)
        rules, shape = self.rules[chosen], (len(crowd.queries), self.voting.n_classes)
        totals = np.zeros((len(rules), *shape))
        first_distances, first_rows = np.full(shape, np.inf), np.zeros(shape, dtype=np.int32)
        crowd.prepare(rules)
        for rows, distances, _ in crowd.sightings():
            labels = self.labels[rows]
            classes.note_first_members(distances, rows, labels, first_distances, first_rows)
            for rule, by_class in zip(rules, totals, strict=True):
                classes.add_by_class(crowd.weights(rule, distances), labels, by_class)
        if rules["balanced"].any():
            counts = self.surroundings.class_counts(crowd.slot, crowd.queries)
            totals[rules["balanced"]] /= np.maximum(counts, 1)
        order = np.lexsort((first_rows, first_distances)).astype(np.int32)
        totals = np.ascontiguousarray(np.take_along_axis(totals, order[None], axis=2))
        agenda = classes.Agenda(rules, self.ballots[chosen], self.voting.column_ks, 0, crowd.stop)
        classes.vote_on_totals(
            crowd.slot, crowd.queries, crowd.starts, totals, order, agenda, self.register
        )

    def cell_sums(self) -> dict[str, np.ndarray]:
        sums, sheet = {}, self.register.sheet.swapaxes(2, 3)
        for name, shape in self.voting.class_shapes.items():
            start = getattr(self.register.lines, name)
            sums[name] = sheet[..., start : start + math.prod(shape)].reshape(
                *sheet.shape[:3], *shape
            )
        return sums

    def search_sums(self) -> dict[str, np.ndarray]:
        return {"class_rows": self.class_rows[:, None, None]}

    def _add_plain(self, lists: Neighbours, start: int, stop: int) -> None:
        register, first, last = self.register, lists.slots.min(), lists.slots.max()
        sheet = register.sheet[first : last + 1, :, :, start:stop]
        out = plain.make_outcomes(len(sheet), len(self.tie_breaks), stop - start)
        plain.count_plain_hits(
            lists._replace(slots=lists.slots - first),
            self.labels,
            self.voting.column_ks[start:stop],
            (register.truth, register.salts, register.repeats[first:]),
            self.tie_breaks,
            plain.make_scratch(lists.rows.shape[1], register.n_classes),
            out,
        )
        untied_hits = out.sure_hits[:, None] + out.clear_hits
        sheet[:, :, register.lines.hits] += untied_hits[:, None] + out.tied_hits
        sheet[:, :, register.lines.vote_ties] += out.ties[:, None]

    def _worths(self, lists: Neighbours) -> np.ndarray:
        """What each listed row's vote is worth once classes are balanced."""
        if not self.rules["balanced"].any():
            return np.empty((len(lists.rows), 0))
        worths = np.empty(lists.rows.shape)
        for slot, which in by_slot(lists.slots, batch_size(8 * self.voting.n_classes)):
            counts = self.surroundings.class_counts(slot, lists.queries[which])
            own = np.take_along_axis(counts, self.labels[lists.rows[which]], axis=1)
            worths[which] = 1 / np.maximum(own, 1)
        return worths

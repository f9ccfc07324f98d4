"""Predictions of numbers, and their errors."""

from collections.abc import Iterator

import numpy as np

from knnsweep.axes.scores import ERROR_MOMENTS, TRUTH_POWERS
from knnsweep.kernels.votes.averages import record_errors
from knnsweep.method.neighbours import Neighbours, Surroundings
from knnsweep.method.votes.interpolation import interpolate
from knnsweep.method.votes.linear import Linear
from knnsweep.method.votes.pieces import MOST_STREAMED, by_slot, pick
from knnsweep.method.votes.regressors import BallotGroup, Mean, Median, Regressor
from knnsweep.method.votes.streaming import StreamedVote
from knnsweep.method.votes.voting import Voting

_REGRESSORS: dict[str, type[Regressor]] = {"mean": Mean, "median": Median, "linear": Linear}
_RECORDED = ("absolute_errors", *ERROR_MOMENTS)


class Regression:
    """A job's regressors."""

    def __init__(
        self,
        voting: Voting,
        n_slots: int,
        targets: np.ndarray,
        truth: np.ndarray,
        surroundings: Surroundings,
    ) -> None:
        self.voting, self.surroundings = voting, surroundings
        self.targets = np.require(targets, np.float64, ["C", "W"])
        self.truth = np.require(truth, np.float64, ["C", "W"])
        self.names = np.array([ballot["regressor"] for ballot in voting.ballots])
        self.ridges = np.array([ballot.get("local_ridge", 0.0) for ballot in voting.ballots])
        # Ballots come first, so that each one's part is contiguous.
        cells, n_targets = (len(voting.ballots), n_slots, len(voting.ks)), voting.n_targets
        self.sums = np.zeros((*cells, n_targets, len(_RECORDED)))
        n_predicted = len(truth) if "predictions" in voting.keep else 0
        self._predictions = np.full((*cells, n_predicted, n_targets), np.nan)
        self.truth_powers = np.zeros((len(TRUTH_POWERS), n_slots, n_targets))
        # r2 needs the truth's variance, which sums of raw squares lose under a large offset.
        # Every job has the same training targets, so all of them measure from the same origin.
        sample = np.sort(self.targets[:: len(self.targets) // 1000 + 1], axis=0)
        self.origin = sample[len(sample) // 2]

    @property
    def predictions(self) -> np.ndarray:
        return self._predictions.swapaxes(0, 1)

    def bytes_per_streamed_query(self, lists: Neighbours) -> int:
        return sum(kind.bytes_per_query(group, lists) for kind, group in self._groups())

    def count_queries(self, lists: Neighbours) -> None:
        if self.voting.statistics.isdisjoint(TRUTH_POWERS):
            return
        for target, truth in enumerate((self.truth[lists.queries] - self.origin).T):
            power = np.ones_like(truth)
            # A fourth power that overflows costs only the standard error.
            with np.errstate(over="ignore", invalid="ignore"):
                for sums in self.truth_powers:
                    power *= truth
                    np.add.at(sums[:, target], lists.slots, power)

    def add_lists(self, lists: Neighbours, start: int, stop: int, reaches: np.ndarray) -> None:
        ks = self.voting.column_ks[start:stop]
        for kind, group in self._groups():
            for which, place, values in kind.on_lists(group, lists, ks):
                stops = reaches[which] if group.rules[place]["include_ties"] else stop
                where = lists.slots[which], lists.queries[which]
                self._record(group.ballots[place], values, *where, start, stops)

    def add_streamed(self, vote: StreamedVote) -> None:
        groups = list(self._groups(vote.takes_part(self.voting.rules)))
        if not groups:
            return
        vote.prepare(np.concatenate([group.rules for _, group in groups]))
        regressors = [kind(group, vote) for kind, group in groups]
        for sighting in vote.sightings():
            for regressor in regressors:
                regressor.see(sighting)
        where = vote.lists.slots, vote.queries, vote.starts, vote.stop
        for (_, group), regressor in zip(groups, regressors, strict=True):
            for ballot, values in zip(group.ballots, regressor.finish(), strict=True):
                self._record(ballot, values[:, None], *where)

    def add_interpolations(self, lists: Neighbours, start: int, stop: int) -> None:
        ballots = np.flatnonzero(self.names == "interpolate")
        if not len(ballots):
            return
        for slot, which in by_slot(lists.slots, MOST_STREAMED):
            some = pick(lists, which)
            values = interpolate(self.surroundings, slot, some.queries, self.targets)
            for ballot in ballots.tolist():
                self._record(ballot, values[:, None], some.slots, some.queries, start, stop)

    def cell_sums(self) -> dict[str, np.ndarray]:
        sums = self.sums.swapaxes(0, 1)
        return {name: sums[..., place] for place, name in enumerate(_RECORDED)}

    def search_sums(self) -> dict[str, np.ndarray]:
        return dict(zip(TRUTH_POWERS, self.truth_powers[:, :, None, None], strict=True))

    def _groups(
        self, chosen: np.ndarray | bool = True
    ) -> Iterator[tuple[type[Regressor], BallotGroup]]:
        for name, kind in _REGRESSORS.items():
            ballots = np.flatnonzero((self.names == name) & chosen)
            if len(ballots):
                rules, ridges = self.voting.rules[ballots], self.ridges[ballots]
                yield kind, BallotGroup(ballots, rules, ridges, self.targets, self.surroundings)

    def _record(
        self,
        ballot: int,
        values: np.ndarray,
        slots: np.ndarray,
        queries: np.ndarray,
        starts: np.ndarray | int,
        stops: np.ndarray | int,
    ) -> None:
        places = slots, queries, np.full(len(slots), starts), np.full(len(slots), stops)
        values = np.ascontiguousarray(values)
        sums, predictions = self.sums[ballot], self._predictions[ballot]
        record_errors(values, places, self.truth, self.origin, sums, predictions)

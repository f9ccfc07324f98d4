"""The last step of a job: lists of neighbours go in, sums or predictions come out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knnsweep.kernels.votes.lists import count_distance_ties
from knnsweep.method.neighbours import Neighbours, Surroundings
from knnsweep.method.slicing import spans
from knnsweep.method.votes.classification import Classification
from knnsweep.method.votes.pieces import MOST_STREAMED, by_slot, pick, piece_size
from knnsweep.method.votes.regression import Regression
from knnsweep.method.votes.streaming import StreamedVote
from knnsweep.method.votes.voting import Voting

_EVERY_K = slice(None)
_EVERYWHERE = np.finfo(float).max


class Tally:
    """Holds every vote of a job's searches, and adds up the statistics of their scores.

    ``targets`` are the training rows' class numbers (rows,) or values (rows, targets), and
    ``truth`` the same for the job's range of queries. A random tie-break hashes the query's entry
    in ``salts``, the search's entry in ``repeats``, and k.
    """

    def __init__(
        self,
        voting: Voting,
        n_slots: int,
        targets: np.ndarray,
        truth: np.ndarray,
        salts: np.ndarray,
        repeats: Sequence[int] | np.ndarray,
        surroundings: Surroundings,
    ) -> None:
        self.voting, self.surroundings = voting, surroundings
        self.task = (
            Classification(voting, targets, truth, salts, np.asarray(repeats), surroundings)
            if voting.n_classes
            else Regression(voting, n_slots, targets, truth, surroundings)
        )
        self._n_test = np.zeros(n_slots, dtype=np.int64)
        # By k, whose last entry stays 0 for k="all". No k beyond the training rows can tie.
        n_ks = min(voting.largest_k, len(targets)) + 2
        self._distance_ties = np.zeros((n_slots, n_ks), dtype=np.int64)

    def add(self, neighbours: Neighbours, ks: slice | np.ndarray = _EVERY_K) -> None:
        """Vote on some lists, at the entries of ``voting.ks`` that ``ks`` picks.

        Each query of each search must come once for each k. It is counted with the smallest.
        """
        if not len(neighbours.rows):
            return
        for start, stop in self._column_runs(ks):
            if start == 0:
                self._n_test += np.bincount(neighbours.slots, minlength=len(self._n_test))
                self.task.count_queries(neighbours)
            finite_stop = min(stop, self.voting.n_finite)
            if start < finite_stop:
                self._add_finite(neighbours, start, finite_stop)
            if finite_stop < stop:
                starts = np.full(len(neighbours.rows), finite_stop)
                self._add_streamed(neighbours, starts, stop, ties_only=False)
            if isinstance(self.task, Regression):
                self.task.add_interpolations(neighbours, start, stop)

    def sums(self) -> dict[str, np.ndarray]:
        """``Totals.sums``, but for ``seconds`` and ``recall``."""
        ks = np.minimum(self.voting.column_ks, self._distance_ties.shape[1] - 1)
        by_column = self.task.cell_sums() | {"distance_ties": self._distance_ties[:, None, ks]}
        sums = self.task.search_sums() | {"n_test": self._n_test[:, None, None]}
        sums |= {name: self._as_given(values) for name, values in by_column.items()}
        return {name: sums[name].copy() for name in sorted(self.voting.statistics)}

    @property
    def predictions(self) -> np.ndarray | None:
        """``Totals.predictions``."""
        return self._as_given(self.task.predictions) if "predictions" in self.voting.keep else None

    def _as_given(self, by_column: np.ndarray) -> np.ndarray:
        voting = self.voting
        return by_column if voting.ks_ascend else by_column[:, :, np.argsort(voting.order)]

    def _column_runs(self, ks: slice | np.ndarray) -> list[tuple[int, int]]:
        """The runs of columns that hold the picked ks."""
        if isinstance(ks, slice) and ks == _EVERY_K:
            return [(0, len(self.voting.ks))]
        picked = np.zeros(len(self.voting.ks), dtype=np.int8)
        picked[ks] = 1
        edges = np.flatnonzero(np.diff(picked[self.voting.order], prepend=0, append=0)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    def _add_finite(self, lists: Neighbours, start: int, stop: int) -> None:
        ks = self.voting.column_ks[start:stop]
        most = min(int(ks[-1]), self._distance_ties.shape[1] - 2)
        count_distance_ties(lists.distances, lists.slots, int(ks[0]), most, self._distance_ties)
        if not self.voting.includes_ties:
            self.task.add_lists(lists, start, stop, np.empty(0, dtype=np.int64))
            return
        # A k that falls among the rows as far as a full list's last may have more voters.
        nearer = (lists.distances < lists.distances[:, -1:]).sum(axis=1)
        reaches = start + np.searchsorted(ks, nearer, side="right")
        reaches[lists.rows[:, -1] < 0] = stop
        self.task.add_lists(lists, start, stop, reaches)
        self._add_streamed(lists, reaches, stop, ties_only=True)

    def _add_streamed(
        self, lists: Neighbours, starts: np.ndarray, stop: int, ties_only: bool
    ) -> None:
        """Hold each list's votes from its column in ``starts``, by a pass over the rows."""
        waiting = np.flatnonzero((starts < stop) & (lists.rows[:, 0] >= 0))
        for slot, positions in by_slot(lists.slots[waiting], MOST_STREAMED):
            each = self.task.bytes_per_streamed_query(pick(lists, waiting[positions[:1]]))
            for piece in spans(len(positions), piece_size(each)):
                which = waiting[positions[piece]]
                some = pick(lists, which)
                radii = np.minimum(some.distances[:, -1], _EVERYWHERE)
                if not ties_only:
                    radii[:] = _EVERYWHERE
                vote = StreamedVote(
                    self.surroundings, slot, some, radii, starts[which], stop, ties_only
                )
                self.task.add_streamed(vote)


class Forecast:
    """The predictions of one ballot at one k, for queries whose truth is unknown."""

    def __init__(
        self,
        voting: Voting,
        n_queries: int,
        targets: np.ndarray,
        salts: np.ndarray,
        surroundings: Surroundings,
    ) -> None:
        voting = replace(voting, scores=(), keep=("predictions", "probabilities"))
        truth = np.zeros((n_queries, *targets.shape[1:]), dtype=targets.dtype)
        self._tally = Tally(voting, 1, targets, truth, salts, [0], surroundings)

    def add(self, neighbours: Neighbours, ks: slice | np.ndarray = _EVERY_K) -> None:
        self._tally.add(neighbours, ks)

    @property
    def predictions(self) -> np.ndarray:
        """Class numbers (queries,), or values (queries, targets)."""
        values = self._tally.task.predictions[0, 0, 0]
        return values[:, 0].astype(np.int32) if self._tally.voting.n_classes else values

    @property
    def probabilities(self) -> np.ndarray | None:
        """(queries, classes): each class's share of the vote. None for regression."""
        task = self._tally.task
        return task.job.probabilities if isinstance(task, Classification) else None

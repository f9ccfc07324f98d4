"""The last step of a job: all that differs between a sweep, a search and a prediction."""

import time
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from knnsweep.errors import FitError
from knnsweep.kernels.lists import Lists, empty_lists
from knnsweep.method.recall import recall_sums, topped_up
from knnsweep.method.searching import Searching
from knnsweep.method.steps.pca import Projection
from knnsweep.method.totals import Totals
from knnsweep.method.votes.tally import Forecast, Tally
from knnsweep.method.votes.voting import Voting


class Ending(Protocol):
    @property
    def depth(self) -> int:
        """The length of list that it wants."""

    def finish(self, searching: Searching, deep: Lists | None, part: tuple[int, int]) -> Any:
        """The result for the query range ``part``, which is a (level, index)."""


@dataclass(frozen=True)
class Scoring:
    """Votes, and totals of their scores."""

    voting: Voting

    @property
    def depth(self) -> int:
        return self.voting.depth

    def finish(self, searching: Searching, deep: Lists | None, part: tuple[int, int]) -> Totals:
        batch, extent, began = searching.batch, searching.extent, time.perf_counter()
        assert searching.questions.targets is not None
        repeats = np.tile([split.holdout.repeat for split in batch.splits], len(batch.settings))
        truth = searching.questions.targets[extent.start : extent.stop]
        targets, salts = searching.training.targets, searching.salts()
        tally = Tally(self.voting, len(repeats), targets, truth, salts, repeats, searching)
        ks = np.asarray(self.voting.ks)
        recall, checking = np.zeros((1, 1, len(ks))), 0.0
        try:
            for lists in searching.neighbours(deep):
                for served, picked in topped_up(searching, lists, ks):
                    tally.add(served, picked)
                if batch.measure.search == "lsh":
                    checking -= time.perf_counter()
                    recall += recall_sums(lists, searching.alone(0, lists.queries), ks)
                    checking += time.perf_counter()
        except FitError as error:
            failures = dict.fromkeys(batch.searches.tolist(), str(error))
            return Totals(batch.searches, *part, {}, failures=failures)
        seconds = (time.perf_counter() - began - checking) / len(repeats)
        sums = tally.sums() | {"seconds": np.full((len(repeats), 1, 1), seconds)}
        if batch.measure.search == "lsh":
            sums["recall"] = recall
        return Totals(batch.searches, *part, sums, tally.predictions, _spectra(searching))


def _spectra(searching: Searching) -> dict[int, np.ndarray]:
    batch = searching.batch
    if searching.fitted is None or batch.space.is_per_query:
        return {}
    fits = [fit for fit in searching.fitted.transforms if isinstance(fit, Projection)]
    searches = batch.searches[-len(batch.splits) :].tolist()
    return dict.fromkeys(searches, fits[0].singular_values) if fits else {}


@dataclass(frozen=True)
class Listing:
    """The lists of one search, as they are."""

    depth: int

    def finish(self, searching: Searching, deep: Lists | None, part: tuple[int, int]) -> Lists:
        found = empty_lists(len(searching.query_rows), self.depth)
        for lists in searching.neighbours(deep):
            for served, _ in topped_up(searching, lists, np.array([self.depth])):
                found.distances[served.queries] = served.distances[:, : self.depth]
                found.rows[served.queries] = served.rows[:, : self.depth]
        return found


@dataclass(frozen=True)
class Predicting:
    """One cell's predictions, and its class probabilities if it classifies."""

    voting: Voting

    @property
    def depth(self) -> int:
        return self.voting.depth

    def finish(
        self, searching: Searching, deep: Lists | None, part: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        targets, n_queries = searching.training.targets, len(searching.query_rows)
        forecast = Forecast(self.voting, n_queries, targets, searching.salts(), searching)
        for lists in searching.neighbours(deep):
            for served, _ in topped_up(searching, lists, np.asarray(self.voting.ks)):
                forecast.add(served)
        return forecast.predictions, forecast.probabilities

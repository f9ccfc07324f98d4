"""One cell on one training set: what ``neighbors`` and the estimators search with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from knnsweep.api.checking import check_meaning
from knnsweep.api.inspecting import inspect
from knnsweep.api.numbering import number_values
from knnsweep.api.placing import resources_of
from knnsweep.api.readers import reader_of, storage_of
from knnsweep.api.targets import Targets
from knnsweep.axes.grid import Grid, read_grid
from knnsweep.axes.options import Options
from knnsweep.datasets.rows import Rows
from knnsweep.engine.graph import JobGraph, run_jobs
from knnsweep.engine.runner import Runner
from knnsweep.engine.tasks import Inputs
from knnsweep.errors import FitError, InputError
from knnsweep.method.batch import Batch
from knnsweep.method.endings import Ending, Listing, Predicting
from knnsweep.method.memo import Memo
from knnsweep.method.reading import Reader, as_array
from knnsweep.method.spaces import Fitted
from knnsweep.method.splits import Holdout, Splits
from knnsweep.method.training import Questions, Training
from knnsweep.planning.cells import Cells
from knnsweep.planning.demand import Demand, demand_of, voting_of
from knnsweep.planning.jobs import Job, cut_jobs
from knnsweep.planning.problem import Problem
from knnsweep.planning.sharing import Sharing


class Model:
    """Checks the training rows and fits the cell's steps. It can be pickled.

    A model that is ``reused`` keeps rows that are in memory prepared for the next search.
    """

    def __init__(
        self,
        rows: Rows,
        targets: Targets | None,
        axes: Mapping[str, Any],
        options: Options,
        runner: Runner,
        class_weights: np.ndarray | None = None,
        reused: bool = False,
    ) -> None:
        grid = read_grid(axes)
        if grid.dims:
            raise InputError(f"{grid.dims[0]} takes one value here. To try several, use sweep.")
        self.missing = options.missing or "error"
        train = inspect(reader_of(rows, runner), runner, self.missing, "training rows")
        self.kept, n_train = train.kept, train.reader.shape[0]
        values = np.empty(0, np.int32) if targets is None else train.without_dropped(targets.train)
        classes = () if targets is None else targets.classes
        if classes and train.kept is not None:
            # A class whose rows were all dropped is no class, here as in a sweep.
            values, left = number_values(values)
            classes = tuple(classes[at] for at in left)
            class_weights = None if class_weights is None else class_weights[list(left)]
        self.cells = Cells(grid, _problem(train.reader, values, classes, grid, options))
        check_meaning(self.cells)
        # Later queries may have gaps, even if the training rows have none.
        (self.batch,) = Sharing(self.cells, self.missing == "mean").batches(np.zeros(1, int))
        splits = Splits(n_train, {}, values if classes else None, options.seed, options.shuffle)
        # For small searches, for those that may repay a tree, and for those that surely do.
        finders = Memo(3 if reused and rows.in_memory else 0)
        self.training = Training(train.reader, values, len(classes), splits, class_weights, finders)
        self.voting = voting_of(self.cells)
        self.rows = rows
        self.fitted = self._fit(runner)

    @property
    def most_neighbours(self) -> int:
        size = self.batch.splits[0].size
        return min(size, self.batch.settings[0].shortlist or size)

    def __getstate__(self) -> dict[str, Any]:
        # The batch may hold a registered metric, whose function pickle could only name.
        return vars(self) | {"batch": cloudpickle.dumps(self.batch)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, batch=cloudpickle.loads(state["batch"]))

    def ask(
        self,
        queries: Rows,
        ending: Ending,
        demand: Demand,
        runner: Runner,
        chunks: int | None = None,
    ) -> list[Any]:
        """The ending's results for consecutive ranges of the queries."""
        if queries.shape[1] != self.rows.shape[1]:
            raise InputError(
                f"The queries have {queries.shape[1]} features, "
                f"but the training rows have {self.rows.shape[1]}."
            )
        if queries.shape[0] == 0:
            raise InputError("There are no queries: give at least one row.")
        # Every query is owed an answer, so none is dropped.
        missing = "mean" if self.missing == "mean" else "error"
        reader = inspect(reader_of(queries, runner), runner, missing, "queries").reader
        storage = storage_of(self.rows, self.training.splits.n_rows, runner, queries)
        wanted, lengths = {(0, 0): [self._batch_for(reader)]}, {"test": reader.shape[0]}
        jobs = cut_jobs(wanted, lengths, storage, demand, resources_of(runner, chunks))
        inputs = Inputs(self.training, {"test": Questions(reader)}, ending)
        fits = {self.batch.space: runner.share("fit", self.fitted)}
        found: dict[tuple[int, int], list[Any]] = {}

        def receive(job: Job, results: list[Any]) -> None:
            found[job.part] = results

        run_jobs(jobs, inputs, storage, runner, receive, fits)
        return [result for job in jobs for result in found[job.part]]

    def neighbours(
        self, queries: Rows, k: int, runner: Runner, chunks: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and original row numbers, (queries, k)."""
        parts = self.ask(queries, Listing(k), Demand(k, bytes_per_answer=12 * k), runner, chunks)
        rows = np.concatenate([part.rows for part in parts], dtype=np.int64)
        distances = np.concatenate([part.distances for part in parts])
        return distances, rows if self.kept is None else as_array(self.kept)[rows].astype(np.int64)

    def predictions(self, queries: Rows, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
        """Class numbers (queries,) or values (queries, targets), and shares (queries, classes)."""
        voting = self.voting
        shares = np.empty((0, voting.n_classes))
        values = np.empty(0, np.int32) if voting.n_classes else np.empty((0, voting.n_targets))
        demand = demand_of(voting, 16 * (voting.n_classes + voting.n_targets))
        parts = self.ask(queries, Predicting(voting), demand, runner) if len(queries) else []
        return (
            np.concatenate([values, *(own for own, _ in parts)]),
            np.concatenate([shares, *(own for _, own in parts if own is not None)]),
        )

    def _batch_for(self, queries: Reader) -> Batch:
        (split,) = self.batch.splits
        holdout = split.holdout._replace(n_queries=queries.shape[0])
        return self.batch._replace(splits=(split._replace(holdout=holdout),))

    def _fit(self, runner: Runner) -> Fitted:
        space = self.batch.space
        if not space.steps:
            return Fitted()
        storage = storage_of(self.rows, self.training.splits.n_rows, runner)
        graph = JobGraph(runner.share("inputs", Inputs(self.training, {}, Listing(1))), storage)
        fitted = graph.run(runner, [], lambda *_: None, [space])[space]
        if isinstance(fitted, FitError):
            raise fitted
        return fitted


def _problem(
    rows: Reader, targets: np.ndarray, classes: tuple[Any, ...], grid: Grid, options: Options
) -> Problem:
    """Of a test set that is yet to come, and counts as one row until then."""
    n_train, n_features = rows.shape
    counts = np.bincount(targets) if classes else np.ones(1, int)
    return Problem(
        replace(options, task="classification" if classes else "regression"),
        n_train=n_train,
        n_test=1,
        n_features=n_features,
        classes=classes,
        n_targets=targets.shape[1] if targets.ndim == 2 else 1,
        holdouts=(Holdout("test", repeat=0, fold=0, inner=0, n_queries=1, n_pool=n_train),),
        n_train_classes=int(np.count_nonzero(counts)),
        smallest_class=(int(counts[counts > 0].min()),) if "per_class" in grid.given else (),
    )

"""One sweep, from its arguments to its Dataset."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from knnsweep.api.checking import cells_of
from knnsweep.api.evaluation import Evaluation, Labels, evaluation_of, with_defaults
from knnsweep.api.inspecting import Inspected, inspect_data
from knnsweep.api.placing import resources_of
from knnsweep.api.provenance import provenance_of
from knnsweep.api.readers import storage_of
from knnsweep.api.targets import refuse_merged_classes
from knnsweep.axes import values
from knnsweep.axes.grid import read_grid
from knnsweep.axes.options import OPTIONS, read_options
from knnsweep.datasets.data import Data
from knnsweep.engine.events import Event, Kind, Listener
from knnsweep.engine.graph import run_jobs
from knnsweep.engine.runner import Runner
from knnsweep.engine.tasks import Inputs
from knnsweep.errors import InputError, SweepWarning
from knnsweep.method.endings import Scoring
from knnsweep.method.totals import Totals
from knnsweep.method.training import Questions, Training
from knnsweep.method.votes.voting import Voting
from knnsweep.planning.cells import Cells
from knnsweep.planning.demand import demand_of, voting_of
from knnsweep.planning.jobs import Job, cut_jobs
from knnsweep.planning.plans import Plan, describe_plan, headline_of
from knnsweep.planning.problem import Problem
from knnsweep.planning.sharing import Sharing
from knnsweep.planning.sizing import Resources
from knnsweep.planning.storage import Storage, label_bytes
from knnsweep.results.ledger import Ledger
from knnsweep.results.memory import result_bytes
from knnsweep.results.provenance import Provenance

_BYTES_WORTH_A_PLAN = 2**28


class Sweep:
    """Validated arguments, ready to be planned or run."""

    def __init__(self, data: Data, chunks: int | None, settings: Mapping[str, Any]) -> None:
        self.grid = read_grid({name: v for name, v in settings.items() if name not in OPTIONS})
        self.options = with_defaults(read_options(settings), data)
        self.chunks = None if chunks is None else values.read("chunks", values.whole(), chunks)
        self.data, self.name = data, uuid4().hex[:8]
        self.listeners: list[Listener] = []
        self._snapshot: Callable[[], xr.Dataset] = xr.Dataset
        self._done = self._total = 0.0

    def outline(self) -> Cells:
        """The cells as the labels alone show them. It refuses a grid that makes no sense."""
        labels = Labels(self.data.labels, self.data.test_labels, self.data.group_labels)
        return cells_of(self.grid, self._evaluation(labels, outline=True).problem)

    def plan(self, runner: Runner, store: Any = None) -> Plan:
        cells = self.outline()
        searches = np.flatnonzero(cells.possible.any(axis=(2, 3)))
        storage, sharing = self._storage(cells.problem, runner), Sharing(cells, has_gaps=False)
        resources = resources_of(runner, self.chunks, saving=store is not None)
        jobs = _jobs({(0, 0): searches}, sharing, voting_of(cells), storage, resources)
        return describe_plan(cells, jobs, storage, runner.threads, result_bytes(cells))

    def run(self, runner: Runner, store: Any) -> xr.Dataset:
        if not self.data.train.in_memory and self.data.train.nbytes > _BYTES_WORTH_A_PLAN:
            self.plan(runner)  # It refuses what cannot run, before the scan has read everything.
        sets = inspect_data(self.data, runner, str(self.options.missing))
        evaluation = self._evaluation(_kept_labels(self.data, sets))
        cells = cells_of(self.grid, evaluation.problem)
        _warn_of(cells.reasons)
        provenance = provenance_of(self.data, sets, evaluation, self.grid)
        voting, storage = voting_of(cells), self._storage(cells.problem, runner)
        sharing = Sharing(cells, has_gaps=any(own.has_gaps for own in sets.values()))
        resources = resources_of(runner, self.chunks, saving=store is not None)
        with _ledger_for(store, cells, provenance) as ledger:
            jobs = _jobs(ledger.missing(), sharing, voting, storage, resources)
            self._total = sum(job.seconds for job in jobs)
            self._snapshot = partial(ledger.dataset, provisional=True)
            self.announce("started", headline_of(cells))
            if jobs:
                self._compute(jobs, _inputs(sets, evaluation, voting), storage, runner, ledger)
            result = ledger.dataset()
        if ledger.failures and not (result.status == "done").any():
            raise InputError(" ".join(ledger.failures))
        _warn_of(ledger.failures)
        self._snapshot = lambda: result
        self.announce("finished")
        return result

    def announce(self, kind: Kind, message: str = "") -> None:
        for listener in self.listeners:
            listener(Event(kind, self.name, self._done, self._total, message, self._snapshot))

    def _evaluation(self, labels: Labels, outline: bool = False) -> Evaluation:
        n_features = self.data.train.shape[1]
        evaluation = evaluation_of(labels, n_features, self.grid, self.options, outline)
        refuse_merged_classes(self.data.encoding, evaluation.problem.task)
        return evaluation

    def _storage(self, problem: Problem, runner: Runner) -> Storage:
        storage = storage_of(self.data.train, problem.n_train, runner, self.data.test)
        held = storage.shared_bytes + label_bytes(problem)
        return storage._replace(shared_bytes=held, n_classes=len(problem.classes))

    def _compute(
        self, jobs: Sequence[Job], inputs: Inputs, storage: Storage, runner: Runner, ledger: Ledger
    ) -> None:
        def receive(job: Job, results: list[Totals]) -> None:
            for totals in results:
                ledger.add(totals)
            self._done += job.seconds
            self.announce("progress")

        try:
            run_jobs(jobs, inputs, storage, runner, receive, saved=ledger.fits)
        finally:
            inputs.training.abandoned = True


def _kept_labels(data: Data, sets: Mapping[str, Inspected]) -> Labels:
    train, test = sets["train"], sets.get("test")
    return Labels(
        train.without_dropped(data.labels),
        None if test is None else test.without_dropped(data.test_labels),
        train.without_dropped(data.group_labels),
    )


def _jobs(
    missing: Mapping[tuple[int, int], np.ndarray],
    sharing: Sharing,
    voting: Voting,
    storage: Storage,
    resources: Resources,
) -> list[Job]:
    """``missing`` has the searches that each range of queries still needs."""
    batches = {part: sharing.batches(searches) for part, searches in missing.items()}
    lengths = {"train": sharing.problem.n_train, "test": sharing.problem.n_test}
    predictions = len(voting.ballots) * len(voting.ks) * voting.n_targets
    demand = demand_of(voting, 16 * predictions if "predictions" in voting.keep else 0)
    return cut_jobs(batches, lengths, storage, demand, resources)


def _inputs(sets: Mapping[str, Inspected], evaluation: Evaluation, voting: Voting) -> Inputs:
    targets = evaluation.targets
    training = Training(sets["train"].reader, targets.train, voting.n_classes, evaluation.splits)
    truth = {"train": targets.train, "test": targets.test}
    questions = {name: Questions(own.reader, truth[name]) for name, own in sets.items()}
    return Inputs(training, questions, Scoring(voting))


def _ledger_for(store: Any, cells: Cells, provenance: Provenance) -> AbstractContextManager[Ledger]:
    if store is None:
        return nullcontext(Ledger(cells, provenance))
    from knnsweep.results.store import recording

    return recording(store, cells, provenance)


def _warn_of(reasons: Sequence[str]) -> None:
    if reasons:
        warnings.warn(f"Some cells are NaN. {' '.join(reasons)}", SweepWarning, stacklevel=4)

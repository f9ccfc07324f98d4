"""One sweep, from its arguments to its Dataset."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from knnsweep.api.checking import cells_of
from knnsweep.api.evaluation import Evaluation, Labels, evaluation_of, with_defaults
from knnsweep.api.inspecting import Inspected, inspect
from knnsweep.api.placing import reader_of, resources_of, storage_of
from knnsweep.api.provenance import provenance_of
from knnsweep.api.targets import refuse_merged_classes
from knnsweep.axes import values
from knnsweep.axes.grid import read_grid
from knnsweep.axes.options import OPTIONS, read_options
from knnsweep.datasets.data import Data
from knnsweep.datasets.named import NAMED_SETS
from knnsweep.engine.events import Event, Kind, Listener
from knnsweep.engine.graph import run_jobs
from knnsweep.engine.runner import Runner
from knnsweep.engine.tasks import Inputs
from knnsweep.errors import InputError, SweepWarning
from knnsweep.method.endings import Scoring
from knnsweep.method.totals import Totals
from knnsweep.method.training import Questions, Training
from knnsweep.planning.cells import Cells
from knnsweep.planning.demand import demand_of, voting_of
from knnsweep.planning.jobs import Job, cut_jobs
from knnsweep.planning.plans import Plan, describe_plan, headline_of
from knnsweep.planning.sharing import Sharing
from knnsweep.planning.storage import Storage, label_bytes
from knnsweep.results.ledger import Ledger
from knnsweep.results.memory import result_bytes
from knnsweep.results.provenance import Provenance

_SET_NAMES = {"train": "training rows", "test": "test rows"}


def inspect_data(data: Data, runner: Runner, missing: str) -> dict[str, Inspected]:
    is_named = data.source is not None and data.source.get("source") in NAMED_SETS
    return {
        name: inspect(
            reader_of(rows, runner, is_named), runner, missing, _SET_NAMES[name], data.feature_names
        )
        for name, rows in (("train", data.train), ("test", data.test))
        if rows is not None
    }


def labels_of(data: Data, sets: Mapping[str, Inspected]) -> Labels:
    """Without those of dropped rows."""
    labels: tuple[Any, ...] = data.labels, data.test_labels, data.group_labels
    owners = zip(("train", "test", "train"), labels, strict=True)
    return Labels(
        *(sets[name].without_dropped(own) if name in sets else own for name, own in owners)
    )


class Sweep:
    """Validated arguments, ready to be planned or run."""

    def __init__(self, data: Data, chunks: int | None, settings: Mapping[str, Any]) -> None:
        self.grid = read_grid({name: v for name, v in settings.items() if name not in OPTIONS})
        self.options = with_defaults(read_options(settings), data)
        self.chunks = None if chunks is None else values.read("chunks", values.whole(), chunks)
        self.data, self.name = data, uuid4().hex[:8]
        self.listeners: list[Listener] = []
        self._ledger: Ledger | None = None
        self._done = self._total = 0.0

    def plan(self, runner: Runner, store: Any = None) -> Plan:
        cells = cells_of(self.grid, self._evaluation({}, outline=True).problem)
        searches = np.flatnonzero(cells.possible.any(axis=(2, 3)))
        jobs = self._jobs(cells, {(0, 0): searches}, runner, False, store is not None)
        storage = self._storage(cells, runner)
        return describe_plan(cells, jobs, storage, runner.threads, result_bytes(cells))

    def run(self, runner: Runner, store: Any) -> xr.Dataset:
        if not self.data.train.in_memory and self.data.train.nbytes > 2**28:
            self.plan(runner)  # It refuses what cannot run, before the scan has read everything.
        sets = inspect_data(self.data, runner, str(self.options.missing))
        evaluation = self._evaluation(sets)
        cells = cells_of(self.grid, evaluation.problem)
        _warn_of(cells.reasons)
        provenance = provenance_of(self.data, sets, evaluation, self.grid)
        with _ledger_for(store, cells, provenance) as ledger:
            has_gaps = any(own.has_gaps for own in sets.values())
            jobs = self._jobs(cells, ledger.missing(), runner, has_gaps, store is not None)
            self._ledger, self._total = ledger, sum(job.seconds for job in jobs)
            self.announce("started", headline_of(cells))
            if jobs:
                self._compute(jobs, _inputs(cells, sets, evaluation), runner, ledger)
            result = ledger.dataset()
        if ledger.failures and not (result.status == "done").any():
            raise InputError(" ".join(ledger.failures))
        _warn_of(ledger.failures)
        self.announce("finished", result=result)
        return result

    def announce(self, kind: Kind, message: str = "", result: xr.Dataset | None = None) -> None:
        def snapshot() -> xr.Dataset:
            if result is not None or self._ledger is None:
                return xr.Dataset() if result is None else result
            return self._ledger.dataset(provisional=True)

        for listener in self.listeners:
            listener(Event(kind, self.name, self._done, self._total, message, snapshot))

    def _evaluation(self, sets: Mapping[str, Inspected], outline: bool = False) -> Evaluation:
        labels, n_features = labels_of(self.data, sets), self.data.train.shape[1]
        evaluation = evaluation_of(labels, n_features, self.grid, self.options, outline)
        refuse_merged_classes(self.data.encoding, evaluation.problem.task)
        return evaluation

    def _jobs(
        self,
        cells: Cells,
        missing: Mapping[tuple[int, int], np.ndarray],
        runner: Runner,
        has_gaps: bool,
        saving: bool,
    ) -> list[Job]:
        problem, voting, sharing = cells.problem, voting_of(cells), Sharing(cells, has_gaps)
        answers = len(cells.ballots) * len(cells.ks) * problem.n_targets
        demand = demand_of(voting, 16 * answers * ("predictions" in voting.keep))
        return cut_jobs(
            {part: sharing.batches(searches) for part, searches in missing.items()},
            {"train": problem.n_train, "test": problem.n_test},
            self._storage(cells, runner),
            demand,
            resources_of(runner, self.chunks, saving),
        )

    def _storage(self, cells: Cells, runner: Runner) -> Storage:
        storage = storage_of(self.data.train, cells.problem.n_train, runner, self.data.test)
        held = storage.shared_bytes + label_bytes(cells.problem)
        return storage._replace(shared_bytes=held, n_classes=len(cells.problem.classes))

    def _compute(self, jobs: Sequence[Job], inputs: Inputs, runner: Runner, ledger: Ledger) -> None:
        def receive(job: Job, results: list[Totals]) -> None:
            for totals in results:
                ledger.add(totals)
            self._done += job.seconds
            self.announce("progress")

        try:
            storage = self._storage(ledger.cells, runner)
            run_jobs(jobs, inputs, storage, runner, receive, saved=ledger.fits)
        finally:
            inputs.training.abandoned = True


def _inputs(cells: Cells, sets: Mapping[str, Inspected], evaluation: Evaluation) -> Inputs:
    targets = evaluation.targets
    training = Training(
        sets["train"].reader, targets.train, len(targets.classes), evaluation.splits
    )
    truth = {"train": targets.train, "test": targets.test}
    questions = {name: Questions(own.reader, truth[name]) for name, own in sets.items()}
    return Inputs(training, questions, Scoring(voting_of(cells)))


def _ledger_for(store: Any, cells: Cells, provenance: Provenance) -> AbstractContextManager[Ledger]:
    if store is None:
        return nullcontext(Ledger(cells, provenance))
    from knnsweep.results.store import recording

    return recording(store, cells, provenance)


def _warn_of(reasons: Sequence[str]) -> None:
    if reasons:
        warnings.warn(f"Some cells are NaN. {' '.join(reasons)}", SweepWarning, stacklevel=4)

"""Jobs as a dask graph."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from typing import Any
from uuid import uuid4

from dask.task_spec import Task, TaskRef

from knnsweep.engine import tasks
from knnsweep.engine.runner import Runner
from knnsweep.engine.tasks import Inputs
from knnsweep.errors import FitError
from knnsweep.method.spaces import Fitted, Space, count_segments, finish_fit, merge_tree
from knnsweep.method.steps.step import MergeableStep
from knnsweep.planning.fits import fit_seconds, fits_apart
from knnsweep.planning.jobs import Job
from knnsweep.planning.storage import Storage
from knnsweep.planning.waves import cut_waves
from knnsweep.results.fits import MOST_FITS, SavedFits


def run_jobs(
    jobs: Sequence[Job],
    inputs: Inputs,
    storage: Storage,
    runner: Runner,
    receive: Callable[[Job, list[Any]], None],
    fits: Mapping[Space, Fitted] | None = None,
    saved: SavedFits | None = None,
) -> None:
    """Hand each job's results to ``receive`` as it finishes. ``fits`` are those already made."""
    shared, known = runner.share("inputs", inputs), dict[Space, Any](fits or {})
    waves = cut_waves(jobs, storage, runner.threads)
    last_use = {space: at for at, wave in enumerate(waves) for space in wave.spaces}
    worth_saving: set[Space] = set()
    if saved:
        worth_saving.update(nlargest(MOST_FITS, last_use, lambda s: fit_seconds(s, storage)))
        for space, fitted in saved.load(worth_saving).items():
            known[space] = runner.share("fit", fitted)

    def save(space: Space, fitted: Fitted | FitError) -> None:
        if saved and space in worth_saving:
            saved.save(space, fitted)

    for at, wave in enumerate(waves):
        graph = JobGraph(shared, storage, known)
        wanted = [s for s in wave.spaces - known.keys() if last_use[s] > at or s in worth_saving]
        for space, made in graph.run(runner, wave.jobs, receive, wanted, save).items():
            if last_use[space] > at:
                known[space] = runner.share("fit", made)


class JobGraph:
    """``inputs`` is what a runner's ``share`` returned."""

    def __init__(
        self, inputs: Any, storage: Storage, fits: Mapping[Space, Any] | None = None
    ) -> None:
        self.inputs, self.storage = inputs, storage
        self.tasks: dict[Any, Task] = {}
        self.fits: dict[Space, Any] = {Space(): Fitted(), **(fits or {})}
        """Fits that jobs are handed, as values or as tasks. A job makes any other itself."""
        # A cluster that still holds a key would answer with the old value, so none is used twice.
        self._token, self._counts = uuid4().hex, Counter[str]()

    def run(
        self,
        runner: Runner,
        jobs: Sequence[Job],
        receive: Callable[[Job, list[Any]], None],
        spaces: Sequence[Space] = (),
        on_fit: Callable[[Space, Fitted | FitError], None] = lambda *_: None,
    ) -> dict[Space, Fitted | FitError]:
        """Run the jobs, and return the fits of ``spaces``."""
        job_of = {self.add_job(job): job for job in jobs}
        space_of, fits = {self.add_fit(space).key: space for space in spaces}, {}

        def hand_over(key: Any, result: Any) -> None:
            if key in space_of:
                fits[space_of[key]] = result
                on_fit(space_of[key], result)
            else:
                receive(job_of[key], result)

        runner.run(self.tasks, [*job_of, *space_of], hand_over)
        return fits

    def add_job(self, job: Job) -> Any:
        """Returns the key of the job's results."""
        batches = [piece.batch for piece in job.pieces]
        fits = [
            self.add_fit(b.space) if fits_apart(b, self.storage) else self.fits.get(b.space)
            for b in batches
        ]
        deep = None
        if job.shards > 1:
            shards = [
                self._attempt("search_shard", tasks.search_shard, job, shard, self.inputs, fits[0])
                for shard in range(job.shards)
            ]
            deep = self._merge_tree("merge_neighbours", shards, tasks.merge_shards)
        return self._add("search_and_vote", tasks.run_job, job, self.inputs, deep, *fits).key

    def add_fit(self, space: Space) -> Any:
        if space not in self.fits:
            self.fits[space] = self._add_last_step(space, self.add_fit(space.before))
        return self.fits[space]

    def _add_last_step(self, space: Space, before: Any) -> TaskRef:
        if not isinstance(space.steps[-1], MergeableStep):
            return self._attempt("fit_step", tasks.fit_step, space, self.inputs, before)
        summaries = [
            self._attempt("fit_segment", tasks.summarise, space, segment, self.inputs, before)
            for segment in range(count_segments(space, self.storage.n_features))
        ]
        summary = self._merge_tree("fit_merge", summaries, tasks.merge_summaries, space)
        return self._attempt("fit_finish", finish_fit, space, before, summary)

    def _merge_tree(
        self, name: str, parts: Sequence[TaskRef], merge: Callable[..., Any], *leading: Any
    ) -> TaskRef:
        return merge_tree(parts, lambda group: self._attempt(name, merge, *leading, *group))

    def _attempt(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        return self._add(name, tasks.or_failure, function, *arguments)

    def _add(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = f"{name}-{self._token}", self._counts[name]
        self._counts[name] += 1
        # A cluster holds producers back until a thread is free. Otherwise they would pile up where
        # the inputs are, and each would be blamed whenever that worker died.
        reads = any(argument is self.inputs for argument in arguments)
        self.tasks[key] = Task(key, function, *arguments, _data_producer=reads)
        return TaskRef(key)

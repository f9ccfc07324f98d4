"""Jobs as a dask graph."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

from dask.task_spec import Task, TaskRef

from knnsweep.engine import tasks
from knnsweep.method.spaces import Fitted, Space, count_segments, finish_fit
from knnsweep.method.steps.step import MergeableStep
from knnsweep.planning.costs import Storage
from knnsweep.planning.jobs import Job, fits_apart

_FAN_IN = 8


class JobGraph:
    """``inputs`` is what a runner's ``share`` returned."""

    def __init__(self, inputs: Any, storage: Storage) -> None:
        self.inputs, self.storage = inputs, storage
        self.tasks: dict[Any, Task] = {}
        self.fits: dict[Space, Any] = {Space(): Fitted()}
        """Fits that jobs are handed, as values or as tasks. A job makes any other itself."""
        # A cluster that still holds a key would answer with the old value, so none is used twice.
        self._token, self._counts = uuid4().hex, Counter[str]()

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
            before = self.add_fit(space.before)
            if isinstance(space.steps[-1], MergeableStep):
                summaries = [
                    self._attempt(
                        "fit_segment", tasks.summarise, space, segment, self.inputs, before
                    )
                    for segment in range(count_segments(space, self.storage.n_features))
                ]
                summary = self._merge_tree("fit_merge", summaries, tasks.merge_summaries, space)
                self.fits[space] = self._attempt("fit_finish", finish_fit, space, before, summary)
            else:
                self.fits[space] = self._attempt(
                    "fit_step", tasks.fit_step, space, self.inputs, before
                )
        return self.fits[space]

    def _merge_tree(
        self, name: str, parts: Sequence[TaskRef], merge: Callable[..., Any], *leading: Any
    ) -> TaskRef:
        while len(parts) > 1:
            groups = [parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN)]
            parts = [self._attempt(name, merge, *leading, *group) for group in groups]
        return parts[0]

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

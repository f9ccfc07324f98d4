"""A sweep's size and cost, for people to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from knnsweep.method.spaces import Space
from knnsweep.planning.cells import Cells
from knnsweep.planning.fits import fit_seconds, fits_apart
from knnsweep.planning.jobs import Job
from knnsweep.planning.storage import Storage
from knnsweep.planning.units import NANOSECOND, show_bytes, show_work
from knnsweep.planning.waves import cut_waves


@dataclass(frozen=True)
class Plan:
    """What a sweep would do. ``print`` it, or read its fields.

    Attributes
    ----------
    headline
        The task, the evaluation and the number of cells, in one line.
    cells, splits
        Points of the grid, and the holdouts (folds, repeats, test sets) that score each.
    searches, passes, fits
        Distinct neighbour searches; the passes over the training rows that serve them all; and
        fitted steps.
    tasks, tasks_at_once, shards
        dask tasks; the most of them in one graph, which is all that the scheduler holds; and the
        most pieces that one job cuts the training rows into.
    task_bytes, shared_bytes, result_bytes
        Peak memory of one task; of what each worker holds for all its tasks; and of the result in
        the client.
    core_hours
        A rough estimate for one AVX2 core.
    unsaved_seconds
        Roughly how long a thread may search before its work reaches the store.
    decodes
        How often one pass decodes each stored chunk. Above 1, rewriting the store will pay.
    impossible
        Why some cells cannot exist.
    """

    headline: str
    cells: int
    splits: int
    searches: int
    passes: int
    fits: int
    tasks: int
    tasks_at_once: int
    shards: int
    threads: int
    task_bytes: int
    shared_bytes: int
    result_bytes: int
    core_hours: float
    unsaved_seconds: float
    decodes: int
    impossible: tuple[str, ...]

    def __str__(self) -> str:
        at_once = f", {self.tasks_at_once:,} at a time" * (self.tasks_at_once < self.tasks)
        lines = {
            "searches": f"{self.searches:,}, in {self.passes:,} shared passes",
            "fits": f"{self.fits:,}",
            "tasks": f"{self.tasks:,} on {self.threads:,} threads{at_once}",
            "memory": f"{show_bytes(self.task_bytes)} for each task, "
            f"and {show_bytes(self.shared_bytes)} on each worker",
            "result": show_bytes(self.result_bytes),
            "work": f"roughly {show_work(self.core_hours)}",
        }
        if self.unsaved_seconds > 60:
            lines["saving"] = f"a job can be saved only after about {self.unsaved_seconds:,.0f} s"
        if self.decodes > 1:
            lines["reading"] = f"each pass decodes the store {self.decodes} times: use Data.to_zarr"
        rows = [f"  {name:<10}{text}" for name, text in lines.items()]
        return "\n".join([self.headline, *rows, *self.impossible])

    __repr__ = __str__


def headline_of(cells: Cells) -> str:
    problem, options = cells.problem, cells.problem.options
    task = f"Classification ({len(problem.classes):,} classes)" if problem.classes else "Regression"
    folds = sum(holdout.kind == "fold" and holdout.repeat == 0 for holdout in problem.holdouts)
    ways = [f"{folds:,} folds"] if folds else ["leave-one-out"] * (options.cv == "loo")
    ways += [f"{problem.n_test:,} test rows"] * (problem.n_test > 0)
    repeats = f", {options.repeats:,} repeats" * (options.repeats > 1)
    count = f"{cells.grid.size:,} cell{'s' * (cells.grid.size > 1)}"
    return (
        f"{task} on {problem.n_train:,} rows x {problem.n_features:,} features, scored by "
        f"{' and '.join(ways)}{repeats}: {count}"
    )


def _count_fits(space: Space) -> int:
    return space.fitted_on.holdout.n_queries if space.fitted_on and space.is_per_query else 1


def describe_plan(
    cells: Cells, jobs: Sequence[Job], storage: Storage, threads: int, result_bytes: int
) -> Plan:
    batches = {id(piece.batch): piece.batch for job in jobs for piece in job.pieces}.values()
    steps = {space for batch in batches for space in batch.space.stages()}
    waves = cut_waves(jobs, storage, threads)
    apart = {batch.space for batch in batches if fits_apart(batch, storage)}
    seconds = sum(job.seconds for job in jobs) + sum(fit_seconds(space, storage) for space in apart)
    seconds += storage.n_train * storage.read_nanoseconds * NANOSECOND  # the scan
    return Plan(
        headline=headline_of(cells),
        cells=cells.grid.size,
        splits=len(cells.holdouts),
        searches=sum(len(batch.searches) for batch in batches),
        passes=len(batches),
        fits=sum(map(_count_fits, steps)),
        tasks=sum(wave.tasks for wave in waves),
        tasks_at_once=max(wave.tasks for wave in waves),
        shards=max(job.shards for job in jobs),
        threads=threads,
        task_bytes=max(job.peak_bytes for job in jobs),
        shared_bytes=storage.shared_bytes,
        result_bytes=result_bytes,
        core_hours=seconds / 3600,
        unsaved_seconds=max(job.seconds / min(job.shards, threads) for job in jobs),
        decodes=storage.decodes,
        impossible=tuple(cells.reasons),
    )

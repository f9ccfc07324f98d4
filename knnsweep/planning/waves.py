"""How many tasks jobs come to, and how they are fed to a scheduler that holds only so many."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knnsweep.method.spaces import FAN_IN, Space, count_segments
from knnsweep.method.steps.step import MergeableStep
from knnsweep.planning.fits import fits_apart
from knnsweep.planning.jobs import Job
from knnsweep.planning.storage import Storage

WAVE_TASKS = 50_000
# Threads idle at the end of a wave, so each gets enough tasks for that not to matter.
_TASKS_PER_THREAD = 20


class Wave(NamedTuple):
    """Jobs that form one graph."""

    jobs: list[Job]
    tasks: int
    spaces: set[Space]
    """The fits, each a tree of tasks, that the jobs depend on."""


def cut_waves(jobs: Sequence[Job], storage: Storage, threads: int) -> list[Wave]:
    """A fit counts towards the first wave that needs it. Later waves are handed its result."""
    waves, most = [Wave([], 0, set())], max(WAVE_TASKS, _TASKS_PER_THREAD * threads)
    fitted: set[Space] = set()
    previous, spaces = None, set[Space]()
    for job in jobs:
        if job.pieces is not previous:
            previous, spaces = job.pieces, set(_spaces_apart(job, storage))
        tasks = 1 + (_tree_tasks(job.shards) if job.shards > 1 else 0)
        tasks += sum(_fit_tasks(space, storage) for space in spaces - fitted)
        fitted |= spaces
        if waves[-1].jobs and waves[-1].tasks + tasks > most:
            waves.append(Wave([], 0, set()))
        waves[-1].jobs.append(job)
        waves[-1].spaces.update(spaces)
        waves[-1] = waves[-1]._replace(tasks=waves[-1].tasks + tasks)
    return waves


def _spaces_apart(job: Job, storage: Storage) -> Iterator[Space]:
    for piece in job.pieces:
        if fits_apart(piece.batch, storage):
            yield from piece.batch.space.stages()


def _fit_tasks(space: Space, storage: Storage) -> int:
    if not isinstance(space.steps[-1], MergeableStep):
        return 1
    return 1 + _tree_tasks(count_segments(space, storage.n_features))


def _tree_tasks(leaves: int) -> int:
    return leaves if leaves == 1 else leaves + _tree_tasks(-(-leaves // FAN_IN))

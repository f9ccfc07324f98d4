"""What runs on a worker. These are plain functions, so no compiled kernel is ever pickled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from knnsweep.engine.blas import one_blas_thread
from knnsweep.errors import FitError
from knnsweep.kernels.lists import Lists, merge_lists
from knnsweep.method import spaces
from knnsweep.method.endings import Ending
from knnsweep.method.searching import Extent, Searching
from knnsweep.method.spaces import Fitted, Space
from knnsweep.method.totals import query_range
from knnsweep.method.training import Questions, Training
from knnsweep.planning.jobs import Job, Piece


@dataclass(eq=False)
class Inputs:
    """All that the jobs of one run have in common."""

    training: Training
    questions: Mapping[str, Questions]
    ending: Ending

    def __sizeof__(self) -> int:
        """dask places tasks by the size of what they depend on."""
        asked = (own.reader for own in self.questions.values())
        readers = {id(reader): reader for reader in (self.training.reader, *asked)}
        held = sum(4 * r.shape[0] * r.shape[1] for r in readers.values() if r.in_memory)
        return held + self.training.targets.nbytes


def run_job(job: Job, inputs: Inputs, deep: Any, *fits: Fitted | FitError | None) -> list[Any]:
    """One result for each piece. ``deep`` holds the merged lists of a job that has shards."""
    if isinstance(deep, FitError):
        fits, deep = (deep,), None
    with one_blas_thread():
        return [
            inputs.ending.finish(_searching(job, piece, inputs, fitted), deep, job.part)
            for piece, fitted in zip(job.pieces, fits, strict=True)
        ]


def or_failure(function: Callable[..., Any], *arguments: Any) -> Any:
    """A failed fit travels down the graph as a value, so that only its own cells are lost."""
    try:
        with one_blas_thread():
            failures = [argument for argument in arguments if isinstance(argument, FitError)]
            return failures[0] if failures else function(*arguments)
    except FitError as error:
        return error


def search_shard(job: Job, shard: int, inputs: Inputs, fitted: Fitted | None) -> Lists:
    return _searching(job, job.pieces[0], inputs, fitted).search_shard((shard, job.shards))


def merge_shards(first: Lists, *others: Lists) -> Lists:
    merged = Lists(first.distances.copy(), first.rows.copy())
    for other in others:
        merge_lists(merged, Lists(other.distances.copy(), other.rows.copy()))
    return merged


def summarise(space: Space, segment: int, inputs: Inputs, before: Fitted) -> Any:
    return spaces.summarise(space, inputs.training, before, segment)


def merge_summaries(space: Space, *summaries: Any) -> Any:
    return spaces.merge_summaries(space, summaries)


def fit_step(space: Space, inputs: Inputs, before: Fitted) -> Fitted:
    return spaces.fit_last_step(space, inputs.training, before)


def _searching(
    job: Job, piece: Piece, inputs: Inputs, fitted: Fitted | FitError | None
) -> Searching:
    questions = inputs.questions[piece.batch.source]
    start, stop = query_range(questions.reader.shape[0], *job.part)
    extent = Extent(start, stop, inputs.ending.depth, piece.block_rows)
    return Searching(piece.batch, inputs.training, questions, extent, fitted)

"""What planning knows of where the rows are kept."""

from typing import NamedTuple

from knnsweep.planning.problem import Problem

_BYTE_NANOSECONDS, _CHUNK_NANOSECONDS = 2.0, 300_000.0


class Storage(NamedTuple):
    """The training set, and what it takes to read it."""

    n_train: int
    n_features: int
    itemsize: int
    in_memory: bool
    overhead_bytes: int = 0
    shared_bytes: int = 0
    """What every worker holds: labels, folds, and features that are not read from a store."""
    decodes: int = 1
    """How often one pass decodes each chunk. Above 1 where a chunk's rows do not fit in memory."""
    chunks_per_row: float = 0.0
    n_classes: int = 0

    @property
    def read_nanoseconds(self) -> float:
        """For one row."""
        if self.in_memory:
            return self.n_features * 0.3
        decoding = self.n_features * self.itemsize * _BYTE_NANOSECONDS
        return self.decodes * (decoding + self.chunks_per_row * _CHUNK_NANOSECONDS)


def label_bytes(problem: Problem) -> int:
    """Of the targets, and of a fold number for each row and each way of drawing folds."""
    taggings = {holdout.tagging for holdout in problem.holdouts} - {None}
    per_target = 4 if problem.classes else 8 * problem.n_targets
    return (problem.n_train + problem.n_test) * per_target + 4 * len(taggings) * problem.n_train

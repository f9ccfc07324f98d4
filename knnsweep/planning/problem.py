"""What planning and results know about the data: sizes and names, never the rows."""

from dataclasses import dataclass
from typing import Any

from knnsweep.axes.options import Options
from knnsweep.method.splits import Holdout


@dataclass(frozen=True)
class Problem:
    """The data of a sweep, and how it is evaluated."""

    options: Options
    """With nothing left to infer. ``cv`` is None when only the test set scores."""
    n_train: int
    n_test: int
    """0 without a test set."""
    n_features: int
    classes: tuple[Any, ...]
    """The sorted training labels, then any that only test rows have. Empty for regression."""
    n_targets: int
    holdouts: tuple[Holdout, ...]
    n_train_classes: int = 0
    smallest_class: tuple[int, ...] = ()
    """The rows of the rarest class in each holdout's pool. Counted only for ``per_class``."""
    fold_names: tuple[Any, ...] = ()
    """The group that each fold leaves out, under ``cv="loo"`` with groups."""
    folds_partition: bool = True
    """Whether no row is a query in two folds of a repeat."""
    folds_are_random: bool = True
    """False for groups, file order and splitters, whose held-out rows may lie together."""

    @property
    def task(self) -> str:
        return str(self.options.task)

    def n_rows(self, holdout: Holdout) -> int:
        """The length of the set that the holdout's query ranges count in."""
        return self.n_test if holdout.kind == "test" else self.n_train

"""What kind of target the labels are, and their form for the kernels."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from knnsweep.api.numbering import count_classes, distinct_values, number_values
from knnsweep.axes.grid import Grid
from knnsweep.axes.options import TASKS, Options
from knnsweep.axes.scores import SCORES
from knnsweep.axes.table import AXES
from knnsweep.errors import InputError

MOST_INFERRED_CLASSES = 50
IMBALANCE = 10
_LARGEST_TARGET = 1e140


class Targets(NamedTuple):
    """Class numbers (rows,) with their ``classes``, or values (rows, targets) with none."""

    train: np.ndarray
    test: np.ndarray | None
    classes: tuple[Any, ...]
    counts: np.ndarray
    """The training rows of each class."""

    @property
    def n_targets(self) -> int:
        return 1 if self.classes else self.train.shape[1]


def infer_task(labels: np.ndarray, grid: Grid, options: Options) -> str:
    if options.task is not None:
        return options.task
    if labels.ndim == 2:
        return "regression"
    if labels.dtype.kind in "bU":
        return "classification"
    distinct = cache(partial(distinct_values, labels))
    if labels.dtype.kind == "f" and (distinct() != np.floor(distinct())).any():
        return "regression"
    if implied := _implied_tasks(grid, options):
        return implied[0]
    low, high = float(labels.min()), float(labels.max())
    if high - low < MOST_INFERRED_CLASSES or len(distinct()) <= MOST_INFERRED_CLASSES:
        return "classification"
    is_counted = low in (0, 1) and high - low + 1 == len(distinct())
    return "classification" if is_counted else "regression"


def _implied_tasks(grid: Grid, options: Options) -> list[str]:
    conditions = [axis.applies for name in grid.given if (axis := AXES[name]).applies]
    implied = [task for rule in conditions for task in TASKS if rule.holds({"task": task})]
    implied += [SCORES[score].task for score in options.scores]
    return implied + ["classification"] * ("confusion" in options.keep)


def refuse_merged_classes(encoding: dict[str, Any] | None, task: str) -> None:
    """A table's target is read by value, which may have made one class of 01 and 1."""
    if task == "classification" and encoding and "merged_labels" in encoding:
        raise InputError(encoding["merged_labels"])


def encode_targets(labels: np.ndarray, test_labels: np.ndarray | None, task: str) -> Targets:
    if task == "regression":
        test = None if test_labels is None else _values(test_labels)
        return Targets(_values(labels), test, (), np.zeros(0, int))
    if labels.ndim == 2:
        raise InputError(
            f"The target has {labels.shape[1]} columns, and classification takes one. "
            "Sweep one column at a time, or use task='regression'."
        )
    codes, classes = number_values(labels, *([] if test_labels is None else [test_labels]))
    counts = count_classes(codes[: len(labels)], len(classes))
    if not counts.all():
        # Random ties hash a class's number, so a test label must not shift the training classes'.
        order = np.argsort(counts == 0, kind="stable")
        codes, classes = np.argsort(order).astype(np.int32)[codes], tuple(classes[i] for i in order)
        counts = counts[order]
    test = None if test_labels is None else codes[len(labels) :]
    return Targets(codes[: len(labels)], test, classes, counts)


def _values(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "U":
        raise InputError(f"Regression needs a numeric target, but it holds {str(labels[0])!r}.")
    values = np.array(labels, dtype=np.float64, order="C").reshape(len(labels), -1)
    if (largest := np.abs(values).max()) > _LARGEST_TARGET:
        raise InputError(f"A target of {largest:g} is beyond {_LARGEST_TARGET:g}. Rescale it.")
    return values


def choose_scores(options: Options, targets: Targets) -> tuple[str, ...]:
    task = "classification" if targets.classes else "regression"
    for score in options.scores:
        if SCORES[score].task != task:
            fitting = ", ".join(name for name in SCORES if SCORES[name].task == task)
            raise InputError(
                f"{score} scores {SCORES[score].task}, and this task is {task}. "
                f"Use {fitting}, or set task."
            )
    if "confusion" in options.keep and not targets.classes:
        raise InputError("A confusion matrix needs classes, and this task is regression.")
    if options.scores or not targets.classes:
        return options.scores or ("rmse", "r2")
    counts = targets.counts
    imbalanced = counts.max() > IMBALANCE * counts[counts > 0].min()
    return ("accuracy", "balanced_accuracy") if imbalanced else ("accuracy",)

"""From labels and options to the holdouts that score a sweep."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from knnsweep.api.numbering import number_values
from knnsweep.api.targets import Targets, choose_scores, encode_targets, infer_task
from knnsweep.axes.grid import Grid
from knnsweep.axes.options import Options
from knnsweep.datasets.data import Data
from knnsweep.errors import InputError
from knnsweep.method.folds import Labelled, Taggings, draw_folds, even_folds, holdouts_of_test_set
from knnsweep.method.reading import as_array
from knnsweep.method.splits import Holdout, Split, Splits
from knnsweep.planning.problem import Problem

DEFAULT_FOLDS = 5
_OUTLINED_FROM = 2**20


class Labels(NamedTuple):
    """Of the rows that take part."""

    train: np.ndarray
    test: np.ndarray | None
    groups: np.ndarray | None


class Evaluation(NamedTuple):
    problem: Problem
    targets: Targets
    splits: Splits
    groups: np.ndarray | None


def with_defaults(options: Options, data: Data) -> Options:
    """Fill in what the data's shape decides, and refuse options that it cannot use."""
    if data.test is None and options.test_size is not None:
        raise InputError("test_size samples a test set, and there is none. Give one, or use cv.")
    cv = DEFAULT_FOLDS if options.cv is None and data.test is None else options.cv
    if data.has_groups and cv is None and not options.inner_cv:
        raise InputError(
            "groups keep rows together in folds, and a test set alone has no folds. "
            "Add cv=, or leave groups out."
        )
    return replace(with_data_defaults(options, data), cv=cv)


def with_data_defaults(options: Options, data: Data) -> Options:
    shape: Any = options.image_shape or data.image_shape
    if options.image_shape and math.prod(shape) != data.train.shape[1]:
        raise InputError(
            f"image_shape={shape} holds {math.prod(shape)} pixels, "
            f"but a row has {data.train.shape[1]} features."
        )
    missing = options.missing or ("mean" if data.from_table else "error")
    image_shape = tuple(shape) if shape and len(shape) == 2 else None
    return replace(options, missing=missing, image_shape=image_shape)


def evaluation_of(
    labels: Labels, n_features: int, grid: Grid, options: Options, outline: bool = False
) -> Evaluation:
    """An ``outline`` of many rows has the holdouts' sizes, but draws no folds."""
    n_train, n_test = len(labels.train), 0 if labels.test is None else len(labels.test)
    plain_folds = labels.groups is None and (options.cv is None or isinstance(options.cv, int))
    outline = outline and n_train > _OUTLINED_FROM and plain_folds and "per_class" not in grid.given
    train = _sampled(labels.train) if outline else labels.train
    task = infer_task(train, grid, options)
    targets = encode_targets(train, labels.test, task)
    options = replace(options, task=task, scores=choose_scores(options, targets))
    groups, names = (None, ()) if labels.groups is None else number_values(labels.groups)
    if options.cv == "loo" and (n_train if groups is None else len(names)) < 2:
        raise InputError("cv='loo' needs at least two training rows, or two groups.")
    taggings: Taggings
    if outline:
        folds, taggings = even_folds(options, n_train), {}
    else:
        folds, taggings = draw_folds(
            options, Labelled(targets.train, bool(targets.classes), groups)
        )
    holdouts = (*folds, *holdouts_of_test_set(options, n_train, n_test))
    strata = targets.train if targets.classes else None
    splits = Splits(n_train, taggings, strata, options.seed, options.shuffle, n_test)
    counts_classes = strata is not None and "per_class" in grid.given
    problem = Problem(
        options,
        n_train,
        n_test,
        n_features,
        targets.classes,
        targets.n_targets,
        holdouts,
        n_train_classes=int(np.count_nonzero(targets.counts)),
        smallest_class=tuple(_rarest(splits, h) for h in holdouts) if counts_classes else (),
        fold_names=names if options.cv == "loo" else (),
        folds_partition=not any(holdout.alone for holdout in holdouts),
        folds_are_random=groups is None and options.shuffle and not is_custom(options.cv),
    )
    return Evaluation(problem, targets, splits, groups)


def _sampled(labels: np.ndarray) -> np.ndarray:
    """At random, since a stride would miss whole classes of labels that cycle."""
    return labels[np.random.default_rng(0).integers(len(labels), size=_OUTLINED_FROM)]


def is_custom(cv: Any) -> bool:
    return not (cv is None or isinstance(cv, int | str))


def _rarest(splits: Splits, holdout: Holdout) -> int:
    assert splits.strata is not None
    present = np.bincount(splits.strata) > 0
    pool = splits.strata[as_array(splits.rows(Split(holdout, holdout.n_pool)))]
    return int(np.bincount(pool, minlength=len(present))[present].min())

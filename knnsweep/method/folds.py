"""Drawing the folds of an evaluation."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnsweep.axes.options import Options
from knnsweep.errors import InputError
from knnsweep.method.splits import Holdout

Taggings = dict[Any, np.ndarray]
MOST_FOLD_BYTES = 2**32


@dataclass(frozen=True)
class Labelled:
    """What folds are drawn from."""

    targets: np.ndarray
    stratified: bool
    groups: np.ndarray | None
    """Group numbers from 0."""

    def subset(self, rows: np.ndarray) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        return Labelled(self.targets[rows], self.stratified, groups)


def holdouts_of_test_set(options: Options, n_train: int, n_test: int) -> list[Holdout]:
    if n_test == 0:
        return []
    size = options.test_size or n_test
    n_queries = size if isinstance(size, int) else max(1, int(size * n_test + 1e-7))
    if n_queries > n_test:
        raise InputError(f"test_size={size} is more than the test set's {n_test} rows.")
    return [Holdout("test", repeat, 0, 0, n_queries, n_train) for repeat in range(options.repeats)]


def draw_folds(options: Options, data: Labelled) -> tuple[list[Holdout], Taggings]:
    """The holdouts that are cut from the training rows, inner ones included."""
    holdouts: list[Holdout] = []
    taggings: Taggings = {}
    for repeat in range(options.repeats):
        outer = list(_outer(options, data, repeat))
        inner: list[tuple[Holdout, np.ndarray]] = []
        if options.inner_cv and options.cv is None:
            inner += _inner(options, data, repeat, 0, np.arange(len(data.targets)))
        for holdout, tags in outer if options.inner_cv else []:
            pool = np.flatnonzero((tags >= 0) & (tags != holdout.fold))
            inner += _inner(options, data, repeat, holdout.fold, pool)
        for holdout, tags in outer + inner:
            holdouts.append(holdout)
            taggings.setdefault(holdout.tagging, tags)
        _check_room(len(taggings), len(data.targets))
    return holdouts, taggings


def _check_room(n_taggings: int, n_rows: int) -> None:
    if 4 * n_taggings * n_rows > MOST_FOLD_BYTES:
        raise InputError(
            f"The folds would take over {MOST_FOLD_BYTES >> 30} GB: 4 bytes a row for each repeat "
            "and each outer or overlapping fold. Use fewer of them."
        )


def _outer(options: Options, data: Labelled, repeat: int) -> Iterator[tuple[Holdout, np.ndarray]]:
    n_rows, cv = len(data.targets), options.cv
    if cv is None:
        return
    if cv == "loo" and data.groups is None:
        if options.inner_cv:
            raise InputError("inner_cv needs outer folds of several rows. Use cv=10, not 'loo'.")
        yield Holdout("loo", repeat, 0, 0, n_rows, n_rows), np.arange(n_rows, dtype=np.int32)
    elif cv == "loo" or isinstance(cv, int):
        tags = data.groups if cv == "loo" else _fold_numbers("cv", cv, options, data, repeat)
        assert tags is not None
        for fold, count in enumerate(np.bincount(tags).tolist()):
            yield Holdout("fold", repeat, fold, 0, count, n_rows - count), tags
    else:
        yield from _custom(cv, data, repeat)


def _inner(
    options: Options, data: Labelled, repeat: int, fold: int, pool: np.ndarray
) -> Iterator[tuple[Holdout, np.ndarray]]:
    assert options.inner_cv
    tags = np.full(len(data.targets), -1, np.int32)
    tags[pool] = _fold_numbers("inner_cv", options.inner_cv, options, data.subset(pool), repeat)
    for inner, count in enumerate(np.bincount(tags[pool]).tolist()):
        yield Holdout("inner", repeat, fold, inner, count, len(pool) - count), tags


def _fold_numbers(
    name: str, count: int, options: Options, data: Labelled, repeat: int
) -> np.ndarray:
    from sklearn import model_selection

    n_rows = len(data.targets)
    if data.groups is not None:
        most, limit = int(np.count_nonzero(np.bincount(data.groups))), "groups"
    else:
        most, limit = n_rows, "training rows"
    if data.stratified and np.bincount(data.targets).max() < most:
        most, limit = np.bincount(data.targets).max(), "rows in the largest class"
    if count > most:
        raise InputError(
            f"{name}={count} is more folds than there are {limit} ({most}). Use fewer, or cv='loo'."
        )
    kind = {
        (True, False): model_selection.StratifiedKFold,
        (True, True): model_selection.StratifiedGroupKFold,
        (False, False): model_selection.KFold,
        (False, True): model_selection.GroupKFold,
    }[data.stratified, data.groups is not None]
    seed = options.seed + repeat if options.shuffle else None
    splitter = kind(count, shuffle=options.shuffle, random_state=seed)
    tags = np.empty(n_rows, np.int32)
    for fold, (_, held_out) in enumerate(_split(splitter, data)):
        if len(held_out) == 0:
            raise InputError(f"{name}={count} leaves a fold without a group. Use fewer folds.")
        tags[held_out] = fold
    return tags


def _split(splitter: Any, data: Labelled) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    with warnings.catch_warnings():
        # A rare class is simply absent from some folds, which every score allows for.
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", "The number of unique classes is greater")
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        try:
            yield from splitter.split(np.empty((len(data.targets), 0)), data.targets, data.groups)
        except ValueError as error:
            raise InputError(f"cv={splitter!r} cannot split this data: {error}") from None


def _custom(cv: Any, data: Labelled, repeat: int) -> Iterator[tuple[Holdout, np.ndarray]]:
    """One shared tagging where the folds partition the rows, else one for each."""
    n_rows = len(data.targets)
    pairs: Iterable[Any] = _split(cv, data) if hasattr(cv, "split") else cv
    folds, shared = [], np.full(n_rows, -1, np.int32)
    for fold, pair in enumerate(pairs):
        _check_room(fold, n_rows)
        train, held_out = _checked_pair(pair, fold, data)
        tags = np.full(n_rows, -1, np.int32)
        tags[train], tags[held_out] = fold + 1, fold
        shared[held_out] = fold
        folds.append((Holdout("fold", repeat, fold, 0, len(held_out), len(train), True), tags))
    if not folds:
        raise InputError(f"cv={cv!r} gives no folds.")
    partition = (
        sum(holdout.n_queries for holdout, _ in folds) == n_rows
        and all(holdout.n_queries + holdout.n_pool == n_rows for holdout, _ in folds)
        and shared.min() >= 0
    )
    for holdout, tags in folds:
        yield (holdout._replace(alone=False), shared) if partition else (holdout, tags)


def _checked_pair(pair: Any, fold: int, data: Labelled) -> tuple[np.ndarray, np.ndarray]:
    try:
        rows = np.arange(len(data.targets))
        train, held_out = (rows[np.asarray(side)] if len(side) else rows[:0] for side in pair)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"Fold {fold} of cv is not a pair of row numbers: {error}.") from None
    if len(train) == 0 or len(held_out) == 0:
        raise InputError(f"Fold {fold} of cv has no training rows or no held-out rows.")
    if np.bincount(np.concatenate([train, held_out])).max() > 1:
        raise InputError(f"Fold {fold} of cv names a row twice. A row may be on one side, once.")
    if data.groups is not None and np.isin(data.groups[held_out], data.groups[train]).any():
        raise InputError(
            f"Fold {fold} of cv has a group on both sides. Use a splitter that keeps groups "
            "whole, such as GroupKFold, or a number of folds."
        )
    return train, held_out


def even_folds(options: Options, n_rows: int) -> list[Holdout]:
    """The holdouts that ``draw_folds`` gives without groups, from their sizes alone."""

    def sizes(total: int, count: int | None) -> list[tuple[int, int]]:
        held_out = [total // count + (fold < total % count) for fold in range(count or 0) if count]
        return [(size, total - size) for size in held_out]

    holdouts, outer = [], sizes(n_rows, options.cv)
    for repeat in range(options.repeats):
        holdouts += [Holdout("fold", repeat, fold, 0, *size) for fold, size in enumerate(outer)]
        for fold, (_, pool) in enumerate(outer or [(0, n_rows)]):
            inner = enumerate(sizes(pool, options.inner_cv))
            holdouts += [Holdout("inner", repeat, fold, number, *size) for number, size in inner]
    return holdouts

"""Drawing the folds of an evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnsweep.axes.options import Options
from knnsweep.errors import InputError
from knnsweep.method.partitions import fold_sizes, grouped_folds, plain_folds, stratified_folds
from knnsweep.method.splits import Holdout
from knnsweep.method.splitters import checked_pairs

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
        elif options.inner_cv:
            for holdout, tags in outer:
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
    """Each row's fold. ``name`` is the option that asks for ``count`` of them."""
    _check_count(name, count, data)
    seed = options.seed + repeat if options.shuffle else None
    if data.groups is None and data.stratified:
        return stratified_folds(data.targets, count, seed)
    if data.groups is None:
        return plain_folds(len(data.targets), count, seed)
    folds = grouped_folds(data.targets, data.groups, data.stratified, count, seed)
    if not np.bincount(folds, minlength=count).all():
        raise InputError(f"{name}={count} leaves a fold without a group. Use fewer folds.")
    return folds


def _check_count(name: str, count: int, data: Labelled) -> None:
    limits = {"training rows": len(data.targets)}
    if data.groups is not None:
        limits = {"groups": int(np.count_nonzero(np.bincount(data.groups)))}
    if data.stratified:
        limits["rows in the largest class"] = np.bincount(data.targets).max()
    limit, most = min(limits.items(), key=lambda item: item[1])
    if count > most:
        raise InputError(
            f"{name}={count} is more folds than there are {limit} ({most}). Use fewer, or cv='loo'."
        )


def _custom(cv: Any, data: Labelled, repeat: int) -> Iterator[tuple[Holdout, np.ndarray]]:
    """One shared tagging where the folds partition the rows, else one for each."""
    n_rows = len(data.targets)
    folds, shared = [], np.full(n_rows, -1, np.int32)
    for fold, (train, held_out) in enumerate(checked_pairs(cv, data.targets, data.groups)):
        _check_room(fold, n_rows)
        tags = np.full(n_rows, -1, np.int32)
        tags[train], tags[held_out] = fold + 1, fold
        shared[held_out] = fold
        holdout = Holdout("fold", repeat, fold, 0, len(held_out), len(train), alone=True)
        folds.append((holdout, tags))
    if not folds:
        raise InputError(f"cv={cv!r} gives no folds.")
    partition = (
        sum(holdout.n_queries for holdout, _ in folds) == n_rows
        and all(holdout.n_queries + holdout.n_pool == n_rows for holdout, _ in folds)
        and shared.min() >= 0
    )
    for holdout, tags in folds:
        yield (holdout._replace(alone=False), shared) if partition else (holdout, tags)


def even_folds(options: Options, n_rows: int) -> list[Holdout]:
    """The holdouts that ``draw_folds`` gives without groups, from their sizes alone."""

    def sizes(total: int, count: int | None) -> list[tuple[int, int]]:
        return [(size, total - size) for size in fold_sizes(total, count)] if count else []

    holdouts, outer = [], sizes(n_rows, options.cv)
    for repeat in range(options.repeats):
        holdouts += [Holdout("fold", repeat, fold, 0, *size) for fold, size in enumerate(outer)]
        for fold, (_, pool) in enumerate(outer or [(0, n_rows)]):
            inner = enumerate(sizes(pool, options.inner_cv))
            holdouts += [Holdout("inner", repeat, fold, number, *size) for number, size in inner]
    return holdouts

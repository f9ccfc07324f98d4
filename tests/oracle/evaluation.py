"""One configuration, fitted and scored afresh on every split."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from tests.oracle import votes
from tests.oracle.distances import distances
from tests.oracle.scores import classification_scores, regression_scores
from tests.oracle.transforms import transform


class ImpossibleCell(Exception):
    """The configuration asks for more rows or features than there are."""


@dataclass(frozen=True)
class Cell:
    task: str = "classification"
    fit_on: str = "subset"
    train_size: int | None = None
    per_class: int | None = None
    scale: str = "none"
    n_features: int | None = None
    pca: int | None = None
    metric: str = "minkowski"
    p: float = 2
    k: int | str = 1
    include_ties: bool = False
    weights: str = "uniform"
    bandwidth: float | None = None
    class_weight: str = "none"
    tie_break: str = "nearest"
    regressor: str = "mean"
    local_ridge: float = 0


def evaluate(X, y, cell, *, test=None, cv=None, groups=None, seed=0, shuffle=True):
    """A dict of scores for each fold. A test set, or leaving out single rows, is one fold."""
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    if test is not None:
        classes = np.unique(np.concatenate([y, test[1]]))
        return [score(np.asarray(test[1]), predict(X, y, test[0], cell, classes), cell, classes)]
    classes = np.unique(y)
    if cv == "loo" and groups is None:
        predicted = [predict_left_out(X, y, row, cell, classes) for row in range(len(y))]
        return [score(y, np.concatenate(predicted), cell, classes)]
    return [
        score(y[held], predict(X[train], y[train], X[held], cell, classes), cell, classes)
        for train, held in splits(y, cell.task, cv, groups, seed, shuffle)
    ]


def predict_left_out(X, y, row, cell, classes):
    """All rows share one subset, so a row that is in it has one training row fewer."""
    if cell.train_size is not None and row < cell.train_size:
        cell = replace(cell, train_size=cell.train_size - 1)
    return predict(np.delete(X, row, axis=0), np.delete(y, row, axis=0), X[[row]], cell, classes)


def splits(y, task, cv, groups, seed, shuffle):
    if cv == "loo":
        return [(groups != group, groups == group) for group in np.unique(groups)]
    if isinstance(cv, int):
        kind = KFold if task == "regression" else StratifiedKFold
        cv = kind(cv, shuffle=shuffle, random_state=seed if shuffle else None)
    return [(np.sort(train), held) for train, held in cv.split(y, y, groups)]


def score(truth, predicted, cell, classes):
    if cell.task == "regression":
        return regression_scores(truth, predicted)
    return classification_scores(np.searchsorted(classes, truth), *predicted.swapaxes(0, 1))


def predict(X, y, queries, cell, classes=None):
    """Per query, its predicted target, or what `votes.classify` gives."""
    X, y, queries = np.asarray(X, dtype=float), np.asarray(y), np.asarray(queries, dtype=float)
    subset = first_rows(y, cell)
    fitted = subset if cell.fit_on == "subset" else np.arange(len(y))
    check_possible(cell, len(subset), len(fitted), X.shape[1])
    X, queries = transform(X[fitted], y[fitted], [X[subset], queries], cell)
    y = y[subset]
    ballots = [
        votes.weighted_neighbours(row, cell) for row in distances(queries, X, cell.metric, cell.p)
    ]
    if cell.task == "regression":
        pairs = zip(queries, ballots, strict=True)
        return np.array([regress(X, y, query, *ballot, cell) for query, ballot in pairs])
    classes = np.unique(y) if classes is None else classes
    labels = np.searchsorted(classes, y)
    counts = np.bincount(labels, minlength=len(classes))
    return np.array([votes.classify(labels[rows], w, counts, cell) for rows, w in ballots])


def first_rows(y, cell):
    if cell.per_class is not None:
        members = [np.flatnonzero(y == label) for label in np.unique(y)]
        if min(map(len, members)) < cell.per_class:
            raise ImpossibleCell
        return np.sort(np.concatenate([rows[: cell.per_class] for rows in members]))
    if (cell.train_size or 0) > len(y):
        raise ImpossibleCell
    return np.arange(len(y))[: cell.train_size]


def check_possible(cell, n_train, n_fitted, n_features):
    width = cell.n_features or n_features
    too_deep = cell.k != "all" and cell.k > n_train
    if too_deep or width > n_features or (cell.pca or 0) > min(width, n_fitted):
        raise ImpossibleCell


def regress(X, y, query, rows, weights, cell):
    if cell.regressor == "interpolate":
        return votes.join_the_dots(X[:, 0], y, query[0])
    if cell.regressor == "linear":
        return votes.local_line(X[rows], y[rows], weights, query, cell.local_ridge)
    average = {"mean": votes.weighted_mean, "median": votes.weighted_median}[cell.regressor]
    return average(y[rows], weights)

"""Votes, local regression, the estimators, LSH and nested cross-validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedKFold

import knnsweep as ks
from benchmarks.inputs import housing, letter, mnist, usps
from benchmarks.searches import predict_race
from benchmarks.sweeps import ACCURACY_TOLERANCE, grid_search, sweep
from benchmarks.table import Row, figure
from benchmarks.timing import Comparison, Peer, Race, best_seconds, require

# Of u = distance / bandwidth. USPS has no test digit at distance 0 from a training digit.
NUMPY_WEIGHTS = {
    "uniform": np.ones_like,
    "inverse": lambda u: 1 / u,
    "inverse_square": lambda u: 1 / (u * u),
    "gaussian": lambda u: np.exp(-u * u / 2),
    "exponential": lambda u: np.exp(-u),
    "tricube": lambda u: (1 - u * u * u) ** 3,
    "epanechnikov": lambda u: 1 - u * u,
    "triangular": lambda u: 1 - u,
}


def votes_race():
    """knnsweep's time includes the search. numpy is handed the neighbours."""
    data, ks_tried = usps(), range(1, 101)
    ours = partial(sweep, data, weights=list(NUMPY_WEIGHTS), k=ks_tried, tie_break="smallest")
    distances, rows = ks.neighbors(data.X, data.queries, max(ks_tried) + 1)
    bins = data.y[rows].astype(int) + 10 * np.arange(len(rows))[:, None]

    def accuracy(weigh, k):
        weights = weigh(distances[:, :k] / distances[:, k, None])
        totals = np.bincount(bins[:, :k].ravel(), weights.ravel(), 10 * len(rows))
        return np.mean(totals.reshape(-1, 10).argmax(axis=1) == data.truth)

    def run():
        return [[accuracy(weigh, k) for k in ks_tried] for weigh in NUMPY_WEIGHTS.values()]

    def check():
        require(np.allclose(ours().accuracy, run(), rtol=0, atol=1e-3), "accuracies differ")

    return Race(ours, [Peer("numpy", run, check)])


def local_linear_race(sample=100):
    """knnsweep's time includes the search. The loop is handed the neighbours."""
    data, ks_tried = housing(), range(10, 101)
    few = data.first_queries(sample)
    nearest = ks.neighbors(data.X, few.queries, max(ks_tried))[1]

    def fit_at(query, rows):
        X, y = data.X[rows].astype(float), data.y[rows]
        centre = X.mean(axis=0)
        return y.mean() + (query - centre) @ np.linalg.lstsq(X - centre, y - y.mean(), 1e-6)[0]

    def run():
        pairs = list(zip(few.queries, nearest, strict=True))
        predicted = np.array([[fit_at(query, rows[:k]) for query, rows in pairs] for k in ks_tried])
        return np.sqrt(((predicted - few.truth) ** 2).mean(axis=1))

    def check():
        ours = sweep(few, regressor="linear", k=ks_tried).rmse
        require(np.allclose(ours, run(), rtol=1e-4), "the errors differ")

    peer = Peer("numpy lstsq", run, check, sample / len(data.queries))
    return Race(partial(sweep, data, regressor="linear", k=ks_tried), [peer])


def nested_race():
    """scikit-learn runs the first outer fold, on a few of the cells."""
    data, outer, inner = letter(), 5, 3
    grid, cells = {"p": [1, 2], "k": range(1, 31)}, {"p": [1, 2], "k": [5, 25]}
    folds = partial(StratifiedKFold, shuffle=True, random_state=0)
    train, held = next(folds(outer).split(data.X, data.y))
    search = grid_search(cells, folds(inner), refit=True)
    ours = partial(sweep, data, cv=outer, inner_cv=inner, tie_break="smallest")

    def check():
        theirs = search.fit(data.X[train], data.y[train]).score(data.X[held], data.y[held])
        gap = abs(ours(**cells).nested_accuracy[0].item() - theirs)
        require(gap <= ACCURACY_TOLERANCE, f"nested accuracies are {gap:.2%} apart")

    # The winner's refit is left out of the sample, as scaling would multiply it.
    run = partial(grid_search(cells, folds(inner)).fit, data.X[train], data.y[train])
    share = len(cells["k"]) / len(grid["k"]) / outer
    return Race(partial(ours, **grid), [Peer("nested GridSearchCV", run, check, share)])


@dataclass(frozen=True)
class LshTradeOff:
    """The quickest of some LSH settings that reaches a recall, beside the exact search."""

    name: str
    description: str
    least_recall: float
    settings: dict

    def check(self):
        result = sweep(mnist().first_queries(100), k=10, search="lsh", **self.settings)
        return f"recall up to {result.recall.max().item():.3f}"

    def measure(self):
        data = mnist().first_queries(2000)
        result = sweep(data, k=10, search="lsh", **self.settings)
        table = result[["recall", "seconds"]].to_dataframe().reset_index()
        enough = table[table.recall >= min(self.least_recall, table.recall.max())]
        best = enough.loc[enough.seconds.idxmin()]
        setting = {name: int(best[name]) for name in self.settings}
        exact = partial(ks.neighbors, data.X, data.queries, 10)
        return Row(
            self.name,
            self.description + "".join(f", {name} {value}" for name, value in setting.items()),
            ours=f"{figure(best_seconds(partial(exact, search='lsh', **setting)))} s",
            peer=f"knnsweep's exact search {figure(best_seconds(exact))} s",
            result=f"recall {best.recall:.3f}",
            target=f"recall {self.least_recall}",
            met=bool(best.recall >= self.least_recall),
        )


WORKLOADS = [
    Comparison("votes", "USPS, 8 weightings x k 1..100", 10, votes_race),
    Comparison("local-linear", "Housing, local linear, k 10..100", 20, local_linear_race),
    Comparison("predict-usps-p2", "USPS, Euclidean", 2, lambda: predict_race(usps())),
    Comparison("predict-usps-p1", "USPS, Manhattan", 2, lambda: predict_race(usps(), p=1)),
    Comparison(
        "predict-mnist-p2",
        "MNIST, Euclidean, 2000 queries",
        2,
        lambda: predict_race(mnist().first_queries(2000)),
    ),
    Comparison(
        "predict-mnist-p1",
        "MNIST, Manhattan, 2000 queries",
        2,
        lambda: predict_race(mnist().first_queries(2000), p=1, sample=200),
    ),
    Comparison("nested", "Letter, 5 x 3 nested folds, p 1 and 2 x k 1..30", 20, nested_race),
    LshTradeOff(
        "lsh", "MNIST, 2000 queries, k 10", 0.9, {"lsh_tables": [16, 64], "lsh_bits": [8, 12, 16]}
    ),
]

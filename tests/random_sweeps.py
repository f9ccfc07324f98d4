"""Seeded random sweeps on awkward data."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

import knnsweep as ks


def smooth(rng, rows, features):
    decay = 0.8 ** np.minimum(np.arange(features), 20)
    return rng.normal(size=(rows, features)) * decay @ rng.normal(size=(features, features))


def with_outlier(rng, rows, features):
    X = smooth(rng, rows, features)
    X[rows // 3] *= 1e3
    return X


def with_constant(rng, rows, features):
    return np.column_stack([smooth(rng, rows, features - 1), np.full(rows, 0.1)])


def with_gaps(rng, rows, features):
    return np.where(rng.random((rows, features)) < 0.1, np.nan, smooth(rng, rows, features))


FEATURES = {
    "smooth": smooth,
    "lattice": lambda rng, *shape: rng.integers(3, size=shape),
    "bytes": lambda rng, *shape: rng.integers(256, size=shape, dtype=np.uint8),
    "duplicates": lambda rng, n, d: smooth(rng, n, d)[rng.integers(n // 3, size=n)],
    "offset": lambda rng, *shape: 1e6 + smooth(rng, *shape),
    "tiny": lambda rng, *shape: 1e-30 * smooth(rng, *shape),
    "huge": lambda rng, *shape: 1e30 * smooth(rng, *shape),
    "float32": lambda rng, *shape: smooth(rng, *shape).astype(np.float32),
    "float16": lambda rng, *shape: smooth(rng, *shape).astype(np.float16),
    "outlier": with_outlier,
    "constant": with_constant,
    "gaps": with_gaps,
}

WEIGHTS = ["uniform", "inverse", "inverse_square"]
KERNELS = ["gaussian", "exponential", "tricube", "epanechnikov", "triangular"]
SHARED_AXES = {
    "train_size": [20, 23, 31],
    "scale": ["none", "standard", "minmax"],
    "n_features": [None, 4, 5],
    "pca": [None, 1, 2, 3, 4],
    "p": [0.5, 1, 1.5, 2, 3, 4, 7, 40, np.inf],
    "include_ties": [False, True],
    "weights": WEIGHTS + KERNELS,
}
TASK_AXES = {
    "classification": {
        "class_weight": ["none", "balanced"],
        "tie_break": ["nearest", "smallest", "expected"],
    },
    "regression": {"regressor": ["mean", "median", "linear"]},
}
SCORES = {
    "classification": ["accuracy", "balanced_accuracy", "f1_macro", "log_loss"],
    "regression": ["rmse", "mae", "r2"],
}


@dataclass(frozen=True)
class RandomSweep:
    X: np.ndarray
    y: np.ndarray
    evaluation: dict
    options: dict
    axes: dict

    def run(self, **changes):
        return ks.sweep(self.X, self.y, **self.evaluation | self.options | self.axes | changes)

    def cells(self):
        """Each cell's positions along the axes, and its values."""
        for positions in product(*(range(len(values)) for values in self.axes.values())):
            at = dict(zip(self.axes, positions, strict=True))
            yield at, {axis: self.axes[axis][position] for axis, position in at.items()}


def random_sweep(seed, most_cells=24):
    rng = np.random.default_rng(seed)
    kind = list(FEATURES)[seed % len(FEATURES)]
    task = "regression" if rng.random() < 0.35 else "classification"
    X = FEATURES[kind](rng, rng.integers(90, 130), rng.integers(5, 10))
    y = targets(rng, X, task)
    evaluation = random_evaluation(rng, X[-25:], y[-25:], len(X) - 25)
    axes = random_axes(rng, task, kind, most_cells)
    if evaluation.get("cv") == "loo" and "groups" not in evaluation:
        # The oracle fits once per row.
        axes = {axis: values[: 2 if i < 3 else 1] for i, (axis, values) in enumerate(axes.items())}
    options = {"task": task, "scores": SCORES[task], "fit_on": pick(rng, ["subset", "pool"])}
    if kind == "gaps":
        options["missing"] = "mean"
    return RandomSweep(X[:-25], y[:-25], evaluation, options, axes)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def some(rng, choices, count):
    return [choices[index] for index in rng.permutation(len(choices))[:count]]


def targets(rng, X, task):
    ranks = np.argsort(np.argsort(X[:, 0] + X[:, 1] / 2, kind="stable")) / len(X)
    noisy = ranks + rng.normal(0, 0.25, len(X))
    if task == "regression":
        return noisy
    classes = np.digitize(noisy, np.quantile(noisy, [0.2, 0.4, 0.7]))
    return np.array(pick(rng, [[0, 1, 2, 3], [7, -2, 30, 4], list("dbca")]))[classes]


def random_evaluation(rng, queries, truth, rows):
    return pick(
        rng,
        [
            {"test": (queries, truth)},
            {"test": (queries, truth)},
            {"cv": 3, "seed": int(rng.integers(100))},
            {"cv": 4, "seed": int(rng.integers(100))},
            {"cv": "loo"},
            {"cv": "loo", "groups": rng.permutation(rows) % 3},
            {"cv": ShuffleSplit(2, test_size=15, train_size=40, random_state=0)},
            {"cv": TimeSeriesSplit(2, test_size=12)},
        ],
    )


def random_axes(rng, task, kind, most_cells):
    choices = SHARED_AXES | TASK_AXES[task]
    axes = {name: some(rng, choices[name], 3) for name in some(rng, list(choices), 4)}
    axes["k"] = some(rng, [1, 2, 3, 4, 6, 11, 19, "all"], 3)
    # Parallel rows are a rounding error apart, or not, and the oracle rounds in its own way.
    if "p" not in axes and "pca" not in axes and kind not in ("lattice", "offset"):
        axes["metric"] = some(rng, ["cosine", "correlation", "manhattan", "chebyshev"], 2)
    while np.prod([len(values) for values in axes.values()]) > most_cells:
        pick(rng, [values for values in axes.values() if len(values) > 1]).pop()
    if set(axes.get("weights", [])) & set(KERNELS) and rng.random() < 0.5:
        axes["bandwidth"] = [None, 1.7]
    if "linear" in axes.get("regressor", []) and rng.random() < 0.5:
        axes["local_ridge"] = [0.3]
    return {name: axes[name] for name in some(rng, list(axes), len(axes))}

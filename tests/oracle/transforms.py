"""Fill gaps, scale, select and project, each fitted on the rows it is handed."""

import numpy as np


def transform(fit_X, fit_y, arrays, cell):
    """`arrays` in the space that `cell` fits on `fit_X`."""
    steps = [fill_gaps, SCALERS[cell.scale]]
    if cell.n_features is not None:
        steps.append(lambda X: select(X, fit_y, cell.n_features, cell.task))
    if cell.pca is not None:
        steps.append(lambda X: project(X, cell.pca))
    for fit in steps:
        apply = fit(fit_X)
        fit_X, arrays = apply(fit_X), [apply(array) for array in arrays]
    return arrays


def fill_gaps(X):
    means = np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1)
    return lambda rows: np.where(np.isnan(rows), means, rows)


def standardise(X):
    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    return lambda rows: (rows - X.mean(axis=0)) / spread


def to_unit_range(X):
    spread = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    return lambda rows: (rows - X.min(axis=0)) / spread


SCALERS = {
    "none": lambda X: lambda rows: rows,
    "standard": standardise,
    "minmax": to_unit_range,
}


def select(X, y, count, task):
    """By F-score, which orders features as the share of their variance that `y` explains does."""
    centred = X - X.mean(axis=0)
    if task == "regression":
        target = y - y.mean()
        explained = (target @ centred) ** 2 / (target @ target)
    else:
        explained = sum((y == c).sum() * centred[y == c].mean(axis=0) ** 2 for c in np.unique(y))
    varies = np.ptp(X, axis=0) > 0
    share = np.where(varies, explained, -1) / np.where(varies, (centred**2).sum(axis=0), 1)
    kept = np.argsort(-share, kind="stable")[:count]
    return lambda rows: rows[:, kept]


def project(X, width):
    mean = X.mean(axis=0)
    _, singular, axes = np.linalg.svd(X - mean, full_matrices=False)
    axes = axes[singular**2 > 1e-12 * singular[0] ** 2][:width]
    # Correlation sees the sign of a component: its largest entry is positive, as in scikit-learn.
    axes = [axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes]

    def apply(rows):
        projected = np.zeros((len(rows), width))
        for column, axis in enumerate(axes):
            # Not a matrix product, whose rounding can differ between equal rows.
            projected[:, column] = ((rows - mean) * axis).sum(axis=1)
        return projected

    return apply

"""From one query's distances to its prediction."""

import numpy as np

KERNELS = {
    "gaussian": lambda u: np.exp(-(u - u[0]) * (u + u[0]) / 2),
    "exponential": lambda u: np.exp(-(u - u[0])),
    "tricube": lambda u: (1 - np.minimum(u, 1) ** 3) ** 3,
    "epanechnikov": lambda u: 1 - np.minimum(u, 1) ** 2,
    "triangular": lambda u: 1 - np.minimum(u, 1),
}
INVERSE_POWERS = {"inverse": 1, "inverse_square": 2}


def weighted_neighbours(distances, cell):
    """The rows that vote, nearest first, and their weights."""
    order = np.argsort(distances, kind="stable")
    ranked = distances[order]
    used = len(order) if cell.k == "all" else cell.k
    if cell.include_ties:
        used = int((ranked <= ranked[used - 1]).sum())
    bandwidth = cell.bandwidth or ranked[min(used, len(ranked) - 1)]
    weights = weigh(ranked[:used], cell.weights, bandwidth)
    return order[:used], weights if weights.any() else np.ones(used)


def weigh(near, weighting, bandwidth):
    if weighting in INVERSE_POWERS:
        return (near == 0) * 1.0 if near[0] == 0 else (near[0] / near) ** INVERSE_POWERS[weighting]
    if weighting == "uniform" or bandwidth == 0:
        return np.ones(len(near))
    return KERNELS[weighting](near / bandwidth)


def classify(labels, weights, class_counts, cell):
    """Each class's share of the vote, of first place, and of a place among the first five."""
    if cell.class_weight == "balanced":
        weights = weights / class_counts[labels]
    totals = np.bincount(labels, weights, minlength=len(class_counts))
    return totals / totals.sum(), *(award(n, totals, labels, cell.tie_break) for n in (1, 5))


def award(places, totals, labels, tie_break):
    last = np.sort(totals)[-places:][0]
    tied = (totals > 0) & (np.abs(totals - last) <= 1e-9 * np.maximum(totals, last))
    awarded = ((totals > last) & ~tied) * 1.0
    left = places - int(awarded.sum())
    if tie_break == "expected":
        awarded[tied] = min(1, left / max(1, tied.sum()))
    else:
        queue = {"nearest": labels[tied[labels]], "smallest": np.flatnonzero(tied)}[tie_break]
        awarded[list(dict.fromkeys(queue))[:left]] = 1
    return awarded


def weighted_mean(targets, weights):
    return weights @ targets / weights.sum()


def weighted_median(targets, weights):
    if targets.ndim == 2:
        return np.array([weighted_median(column, weights) for column in targets.T])
    order = np.argsort(targets, kind="stable")
    share = np.cumsum(weights[order]) / weights.sum()
    reaches_half, passes_half = share >= 0.5 - 1e-9, share > 0.5 + 1e-9
    return (targets[order][reaches_half.argmax()] + targets[order][passes_half.argmax()]) / 2


def local_line(rows, targets, weights, query, ridge):
    rows, query = rows - rows[0], query - rows[0]
    centre, level = weighted_mean(rows, weights), weighted_mean(targets, weights)
    weighted = (rows - centre).T * weights
    scatter, directions = np.linalg.eigh(weighted @ (rows - centre))
    kept = scatter > 1e-12 * scatter.max()
    inverse = directions[:, kept] / (scatter[kept] + ridge) @ directions[:, kept].T
    return level + (query - centre) @ inverse @ weighted @ (targets - level)


def join_the_dots(x, targets, query):
    if targets.ndim == 2:
        return np.array([join_the_dots(x, column, query) for column in targets.T])
    dots = np.unique(x)
    return np.interp(query, dots, [targets[x == dot].mean() for dot in dots])

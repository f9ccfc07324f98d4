"""Whole distance matrices in float64, with the terms added in feature order."""

import numpy as np

FIXED_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def neighbours(X, queries, k, metric="minkowski", p=2):
    matrix = distances(queries, X, metric, p)
    rows = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(matrix, rows, axis=1), rows


def distances(queries, X, metric="minkowski", p=2):
    queries, X = np.asarray(queries, dtype=float), np.asarray(X, dtype=float)
    if metric in ("cosine", "correlation"):
        return round_to_32_bits(angular(queries, X, centre=metric == "correlation"))
    return round_to_32_bits(minkowski(queries, X, FIXED_POWERS.get(metric, p)))


def round_to_32_bits(values):
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.rint(mantissa * 2.0**32), exponent - 32)


def differences(queries, X):
    for feature in range(X.shape[1]):
        yield np.abs(queries[:, feature, None] - X[None, :, feature])


def minkowski(queries, X, p):
    largest = np.zeros((len(queries), len(X)))
    for difference in differences(queries, X):
        largest = np.maximum(largest, difference)
    if p == np.inf:
        return largest
    with np.errstate(over="ignore", under="ignore"):
        plain = sum(difference**p for difference in differences(queries, X))
        unit = np.where(largest > 0, largest, 1)
        scaled = sum((difference / unit) ** p for difference in differences(queries, X))
        plain_is_safe = (plain > 1e-250) & (plain < 1e250)
        return np.where(plain_is_safe, plain ** (1 / p), largest * scaled ** (1 / p))


def angular(queries, X, centre):
    (u, u_is_void), (v, v_is_void) = unit_rows(queries, centre), unit_rows(X, centre)
    matrix = sum(difference**2 for difference in differences(u, v)) / 2
    return np.where(u_is_void[:, None] | v_is_void[None, :], 1.0, matrix)


def unit_rows(X, centre):
    void = X.max(axis=1) == X.min(axis=1) if centre else ~X.any(axis=1)
    if centre:
        X = X - X.mean(axis=1, keepdims=True)
    lengths = np.hypot.reduce(X, axis=1, initial=0.0)
    return X / np.where(void, 1, lengths)[:, None], void

"""A few directions that hold most of each distance, where the data has such."""

import numpy as np

from knnsweep.method.slicing import evenly

_SAMPLE_ROWS, _CHECKED_ROWS = 1024, 128
_MOST_DIRECTIONS, _STEP = 128, 16
# The share of the variance that is worth a projection, and the share past which more directions
# cost more than the rows that they rule out.
_USEFUL_SHARE, _AMPLE_SHARE = 0.75, 0.92
# Nanoseconds on one AVX2 core, for each feature: to find the directions, to project a row or a
# query, and to measure the further rows that get past for each neighbour.
_FITTING, PROJECTING, _FURTHER_ROWS = 38_000.0, 3.5, 1.5
# For one feature of one pair, in bytes over all the features and in int16 within the subspace.
_WHOLE_PAIR, _PROJECTED_PAIR = 0.0083, 0.018


def may_pay(n_rows: int, n_queries: int, width: int, depth: int) -> bool:
    """Projecting a row costs as much as some hundreds of queries save on it."""
    per_pair = _WHOLE_PAIR - _PROJECTED_PAIR * _most_directions(width) / width
    saved = n_queries * (n_rows * per_pair - PROJECTING - _FURTHER_ROWS * depth)
    return width >= 12 * _STEP and saved > 1.2 * (_FITTING + PROJECTING * n_rows)


def _most_directions(width: int) -> int:
    return min(_MOST_DIRECTIONS, width // 3 // _STEP * _STEP)


def sample_rows(X: np.ndarray) -> np.ndarray:
    return evenly(X, _SAMPLE_ROWS + _CHECKED_ROWS)


def leading_directions(sample: np.ndarray) -> np.ndarray | None:
    """A float32 basis (features, directions) for shifted rows, or None if few do not suffice."""
    # Rows of one length, so that an outlier has no more say than any other.
    lengths = np.linalg.norm(sample, axis=1, keepdims=True)
    sample = sample / np.maximum(lengths / max(np.median(lengths), 1e-9), 1)
    sample -= sample.mean(axis=0)
    is_checked = np.arange(len(sample)) % (_SAMPLE_ROWS // _CHECKED_ROWS + 1) == 0
    fitted, checked = sample[~is_checked], sample[is_checked]
    most = _most_directions(sample.shape[1])
    basis = evenly(fitted, most + _STEP).T
    for _ in range(2):
        basis = np.linalg.qr(fitted.T @ (fitted @ basis))[0]
    scores = fitted @ basis
    basis = np.ascontiguousarray((basis @ np.linalg.eigh(scores.T @ scores)[1])[:, ::-1][:, :most])
    held, total = np.cumsum(((checked @ basis) ** 2).sum(axis=0)), (checked**2).sum()
    if not held[-1] > _USEFUL_SHARE * total:
        return None
    enough = np.searchsorted(held, _AMPLE_SHARE * total) // _STEP * _STEP + _STEP
    return np.ascontiguousarray(basis[:, :enough])

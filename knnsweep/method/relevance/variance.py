"""The share of a feature's variance that the target explains, which orders features as F does."""

from typing import NamedTuple

import numpy as np

from knnsweep.method.steps.sampling import class_sums
from knnsweep.method.steps.step import Tile


class Moments(NamedTuple):
    """Centred sums over some rows. A class counts as a target that is 1 in its rows, else 0.

    Features are summed in units of ``2**_exponents(low, high)``, where no square overflows.
    """

    rows: int
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    target_mean: np.ndarray
    target_squares: np.ndarray | None
    """None for classes."""
    products: np.ndarray
    """(targets, features)."""


def measure(tile: Tile) -> Moments:
    low, high = tile.X.min(axis=0), tile.X.max(axis=0)
    X, targets = np.ldexp(tile.X, -_exponents(low, high)), tile.targets
    mean = X.mean(axis=0)
    centred = X - mean
    if targets.ndim == 1:
        target_mean, target_squares = np.bincount(targets) / len(X), None
        products = class_sums(centred, targets, len(target_mean))
    else:
        target_mean = targets.mean(axis=0)
        offsets = targets - target_mean
        target_squares = (offsets**2).sum(axis=0)
        products = np.array([(offset[:, None] * centred).sum(axis=0) for offset in offsets.T])
    squares = (centred**2).sum(axis=0)
    return Moments(len(X), low, high, mean, squares, target_mean, target_squares, products)


def merge(earlier: Moments, later: Moments) -> Moments:
    """Chan's update, which subtracts no large sums."""
    n_targets = max(len(earlier.products), len(later.products))
    low, high = np.minimum(earlier.low, later.low), np.maximum(earlier.high, later.high)
    a, b = (_with_targets(_in_range(part, low, high), n_targets) for part in (earlier, later))
    rows = a.rows + b.rows
    shift, target_shift = b.mean - a.mean, b.target_mean - a.target_mean
    weight = a.rows * b.rows / rows
    target_squares = None
    if a.target_squares is not None and b.target_squares is not None:
        target_squares = a.target_squares + b.target_squares + weight * target_shift**2
    return Moments(
        rows,
        low,
        high,
        a.mean + shift * (b.rows / rows),
        a.squares + b.squares + weight * shift**2,
        a.target_mean + target_shift * (b.rows / rows),
        target_squares,
        a.products + b.products + weight * np.outer(target_shift, shift),
    )


def explained_share(moments: Moments) -> np.ndarray:
    """For classes, between-class over total variance; else the mean r² of the targets."""
    if moments.target_squares is None:
        norms = moments.target_mean * moments.rows
    else:
        norms = moments.target_squares * len(moments.target_squares)
    explained = (moments.products[norms > 0] ** 2 / norms[norms > 0, None]).sum(axis=0)
    varies = (moments.low < moments.high) & (moments.squares > 0)
    return np.divide(explained, moments.squares, out=np.full(len(varies), -np.inf), where=varies)


def _exponents(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.frexp(np.maximum(-low, high))[1]


def _in_range(moments: Moments, low: np.ndarray, high: np.ndarray) -> Moments:
    """The sums in the units of a wider range."""
    change = _exponents(moments.low, moments.high) - _exponents(low, high)
    return moments._replace(
        mean=np.ldexp(moments.mean, change),
        squares=np.ldexp(moments.squares, 2 * change),
        products=np.ldexp(moments.products, change),
    )


def _with_targets(moments: Moments, n_targets: int) -> Moments:
    """Add the classes that come after the last one in these rows."""
    absent = (0, n_targets - len(moments.products))
    return moments._replace(
        target_mean=np.pad(moments.target_mean, absent),
        products=np.pad(moments.products, (absent, (0, 0))),
    )

"""Pairs of training rows, drawn from each pair of classes."""

import numpy as np

from knnsweep.errors import FitError
from knnsweep.method.search.direct import nearest
from knnsweep.method.steps.sampling import sample
from knnsweep.method.steps.step import FitRows

MOST_PAIRS = 5_000_000


def draw_pairs(
    training: FitRows, rule: str, per_bin: int, random: np.random.Generator
) -> np.ndarray:
    """(2, pairs) positions among the fit's rows. The first row's class is never the later one."""
    classes, sizes = np.unique(training.targets, return_counts=True)
    n_bins = len(classes) * (len(classes) + 1) // 2
    if rule == "in_order":
        per_bin = min(per_bin, int(sizes.max()))
    if n_bins * per_bin > MOST_PAIRS:
        raise FitError(
            f"pairs_per_bin={per_bin} on {len(classes)} classes makes {n_bins * per_bin} pairs, "
            f"and the limit is {MOST_PAIRS}. Use fewer, or pairs='all', which needs no list."
        )
    bins = np.array(np.triu_indices(len(classes)))
    counts = np.full(n_bins, per_bin)
    if rule == "in_order":
        counts = np.minimum(counts, sizes[bins].min(axis=0))
    elif rule == "confused":
        across = bins[0] != bins[1]
        mistakes = _count_mistakes(training, classes, random)[tuple(bins[:, across])]
        counts[across] = _share_out(mistakes, per_bin)
    sides = np.repeat(bins, counts, axis=1)
    if rule == "in_order":
        bin_starts = np.cumsum(counts) - counts
        places = np.arange(counts.sum()) - np.repeat(bin_starts, counts)
    else:
        places = random.integers(sizes[sides])
    by_class = np.argsort(training.targets, kind="stable")
    class_starts = np.cumsum(sizes) - sizes
    return by_class[class_starts[sides] + places]


def _count_mistakes(
    training: FitRows, classes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """(classes, classes): how often leave-one-out 1-NN takes either class for the other."""
    mistakes = np.zeros((len(classes), len(classes)), dtype=np.int64)
    if len(classes) > 1:
        X, targets = sample(training, random)
        truth = np.searchsorted(classes, targets)
        _, rows = nearest(X, X, 1, exclude_self=True)
        np.add.at(mistakes, (truth, truth[rows[:, 0]]), 1)
    return mistakes + mistakes.T


def _share_out(mistakes: np.ndarray, per_bin: int) -> np.ndarray:
    """Counts that average ``per_bin``: half shared evenly, half in proportion to mistakes."""
    if not mistakes.any():
        return np.full(len(mistakes), per_bin)
    spare = per_bin // 2 * len(mistakes)
    # Rounding the running total, not each count, keeps the sum exact.
    running = np.cumsum(mistakes) * spare // mistakes.sum()
    return per_bin - per_bin // 2 + np.diff(running, prepend=0)

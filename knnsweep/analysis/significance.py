"""Paired tests. Each returns a statistic and a two-sided p-value."""

import numpy as np
from scipy import stats


def mcnemar(only_a: int, only_b: int) -> tuple[float, float]:
    """The exact test, from the rows that only one of two classifiers gets right."""
    fewer = min(only_a, only_b)
    return fewer, min(1.0, 2 * float(stats.binom.cdf(fewer, only_a + only_b, 0.5)))


def paired_t(differences: np.ndarray, overlap: float = 0.0) -> tuple[float, float]:
    """The t-test that the mean difference is 0.

    Folds share training rows, so their scores are correlated and the plain test is far too bold.
    Nadeau and Bengio's correction allows for that: ``overlap`` is test rows over training rows.
    """
    if not differences.any():
        return 0.0, 1.0
    variance = differences.var(ddof=1) * (1 / differences.size + overlap)
    with np.errstate(divide="ignore"):
        t = float(differences.mean() / np.sqrt(variance))
    return t, 2 * float(stats.t.sf(abs(t), differences.size - 1))

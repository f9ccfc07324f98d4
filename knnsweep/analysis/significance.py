"""Two-sided tests of paired scores."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import stats

from knnsweep.errors import InputError


class Significance(NamedTuple):
    test: str
    statistic: float
    p_value: float


def over_folds(differences: np.ndarray, overlap: float) -> Significance:
    """From the difference in score on each fold.

    Folds share training rows, so their scores are correlated and the plain test is far too bold.
    Nadeau and Bengio's correction allows for that: ``overlap`` is test rows over training rows.
    """
    name = f"corrected resampled t-test on {differences.size} folds"
    return _t_test(name, differences, overlap)


def over_rows(differences: xr.DataArray, of_hits: bool) -> Significance:
    """From the difference that each row makes to the score, NaN where it was not scored."""
    repeats = differences.sizes.get("repeat", 1)
    if "repeat" in differences.dims:
        # Repeats score the same rows again, so a row counts once, with its mean.
        differences = differences.mean("repeat")
    scored = differences.values[differences.notnull().values]
    if of_hits and repeats == 1:
        return _mcnemar(only_a=int((scored > 0).sum()), only_b=int((scored < 0).sum()))
    if scored.size < 2:
        raise InputError(f"A t-test needs at least 2 scored rows, and there is {scored.size}.")
    return _t_test(f"paired t-test on {scored.size} rows", scored)


def _mcnemar(only_a: int, only_b: int) -> Significance:
    """The exact test, from the rows that only one of two classifiers gets right."""
    name = f"exact McNemar test: only a is right on {only_a} rows, only b on {only_b}"
    fewer = min(only_a, only_b)
    one_sided = float(stats.binom.cdf(fewer, only_a + only_b, 0.5))
    return Significance(name, fewer, min(1.0, 2 * one_sided))


def _t_test(name: str, differences: np.ndarray, overlap: float = 0.0) -> Significance:
    """Of the hypothesis that the mean difference is 0."""
    if not differences.any():
        return Significance(name, 0.0, 1.0)
    variance = differences.var(ddof=1) * (1 / differences.size + overlap)
    with np.errstate(divide="ignore"):
        t = float(differences.mean() / np.sqrt(variance))
    return Significance(name, t, 2 * float(stats.t.sf(abs(t), differences.size - 1)))

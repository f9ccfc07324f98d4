"""The table of scores.

The statistics are shaped (searches, ballots, ks), with length 1 where they do not vary.
Those named ``class_*`` add an axis of classes, and those of regression an axis of targets.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Sums = Mapping[str, Any]

# Below this share of the sum of squares, a variance is what rounding left of zero.
_NO_VARIANCE = 1e-14


@dataclass(frozen=True)
class Score:
    """A quality, derived from statistics that add up over queries."""

    name: str
    label: str
    task: str
    greater_is_better: bool
    statistics: tuple[str, ...]
    """The entries of ``Totals.sums`` that ``finish`` reads, besides ``n_test``."""
    finish: Callable[[Sums], Any]
    """From those sums to the score, shaped (searches, ballots, ks). NaN with no queries."""
    is_share: bool = False
    """Whether it is a plain fraction of the queries, so that a binomial error applies."""
    per_row: Callable[[Any, Any], Any] | None = None
    """From predictions and the truth, terms whose mean the score rises and falls with, if any."""


def _ratio(above: Any, below: Any, otherwise: Any = float("nan")) -> Any:
    import numpy as np  # Here, so that reading the table stays instant.

    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def _per_query(statistic: str) -> Callable[[Sums], Any]:
    return lambda sums: _ratio(sums[statistic], sums["n_test"])


def _macro_mean(by_class: Any, sums: Sums) -> Any:
    """A class with no query has no hit either, so it adds nothing and is not counted."""
    return _ratio(by_class.sum(-1), (sums["class_rows"] > 0).sum(-1))


def _balanced_accuracy(sums: Sums) -> Any:
    return _macro_mean(_ratio(sums["class_hits"], sums["class_rows"], 0.0), sums)


def _f1_macro(sums: Sums) -> Any:
    rows_and_claims = sums["class_rows"] + sums["class_claims"]
    return _macro_mean(_ratio(2 * sums["class_hits"], rows_and_claims, 0.0), sums)


def _rmse(sums: Sums) -> Any:
    return (_ratio(sums["squared_errors"], sums["n_test"][..., None]) ** 0.5).mean(-1)


def _mae(sums: Sums) -> Any:
    return _ratio(sums["absolute_errors"].mean(-1), sums["n_test"])


def _r2(sums: Sums) -> Any:
    """As in scikit-learn, a constant truth scores 1 if met exactly, else 0; one row is NaN."""
    errors, squares, n_test = sums["squared_errors"], sums["truth_squares"], sums["n_test"]
    spread = squares - _ratio(sums["truth_sums"] ** 2, n_test[..., None], 0.0)
    unexplained = _ratio(errors, spread * (spread > _NO_VARIANCE * squares), errors != 0)
    return _ratio(1 - unexplained.mean(-1), n_test > 1)


_BY_CLASS = ("class_hits", "class_rows")

# fmt: off
SCORES = {score.name: score for score in (
    Score("accuracy", "accuracy", "classification", True, ("hits",), _per_query("hits"),
          is_share=True, per_row=lambda predicted, truth: predicted == truth),
    Score("balanced_accuracy", "balanced accuracy", "classification", True, _BY_CLASS,
          _balanced_accuracy),
    Score("f1_macro", "macro F1", "classification", True, (*_BY_CLASS, "class_claims"), _f1_macro),
    Score("top5", "top-5 accuracy", "classification", True, ("top5_hits",),
          _per_query("top5_hits"), is_share=True),
    Score("log_loss", "log loss", "classification", False, ("log_losses",),
          _per_query("log_losses")),
    Score("rmse", "RMSE", "regression", False, ("squared_errors",), _rmse,
          per_row=lambda predicted, truth: (predicted - truth) ** 2),
    Score("mae", "MAE", "regression", False, ("absolute_errors",), _mae,
          per_row=lambda predicted, truth: abs(predicted - truth)),
    Score("r2", "R²", "regression", True, ("squared_errors", "truth_sums", "truth_squares"), _r2),
)}
# fmt: on

"""The table of scores.

The statistics are shaped (searches, ballots, ks), with length 1 where they do not vary.
Those named ``class_*`` add an axis of classes, and those of regression an axis of targets.
A new score may read any of these:

- both tasks: ``n_test``;
- classification: ``hits``, ``top5_hits``, ``log_losses``, ``squared_log_losses``, ``class_rows``
  (queries of each class), ``class_claims`` (queries that it won), ``class_hits`` and ``confusion``;
- regression: ``absolute_errors``, ``ERROR_MOMENTS`` and ``TRUTH_POWERS``.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Sums = Mapping[str, Any]

# Below this share of the sum of squares, a variance is what rounding left of zero.
_NO_VARIANCE = 1e-14
# Fourth powers lose twice the digits to an offset that squares do.
_NO_FOURTH_MOMENT = 1e-6

TRUTH_POWERS = ("truth_sums", "truth_squares", "truth_cubes", "truth_quartics")
"""Sums of the truth's first four powers, measured from an origin that all jobs share."""
ERROR_MOMENTS = ("squared_errors", "quartic_errors", "errors_by_truth", "errors_by_truth_squared")
"""Sums of the squared error times 1, itself, that truth and its square."""


@dataclass(frozen=True)
class Score:
    """A quality, derived from statistics that add up over queries."""

    name: str
    label: str
    task: str
    greater_is_better: bool
    statistics: tuple[str, ...]
    """The entries of ``Totals.sums`` that ``finish`` and ``error`` read, besides ``n_test``."""
    finish: Callable[[Sums], Any]
    """From those sums to the score, shaped (searches, ballots, ks). NaN with no queries."""
    is_share: bool = False
    """Whether it is a plain fraction of the queries, so that a binomial error applies."""
    per_row: Callable[[Any, Any], Any] | None = None
    """From predictions and the truth, terms whose mean the score rises and falls with, if any."""
    error: Callable[[Sums], Any] | None = None
    """From the sums to the standard error over the queries, by the delta method. Not for shares.

    With several targets it is the mean of each one's, which is an upper bound.
    """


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


def _f1_by_class(sums: Sums) -> tuple[Any, Any]:
    rows_and_claims = sums["class_rows"] + sums["class_claims"]
    return _ratio(2 * sums["class_hits"], rows_and_claims, 0.0), rows_and_claims


def _f1_macro(sums: Sums) -> Any:
    return _macro_mean(_f1_by_class(sums)[0], sums)


def _rmse(sums: Sums) -> Any:
    return (_ratio(sums["squared_errors"], sums["n_test"][..., None]) ** 0.5).mean(-1)


def _mae(sums: Sums) -> Any:
    return _ratio(sums["absolute_errors"].mean(-1), sums["n_test"])


def _truth_spread(sums: Sums, least: float) -> Any:
    """Squared deviations from the mean, summed. 0 below a share ``least`` of the raw squares."""
    squares = sums["truth_squares"]
    spread = squares - _ratio(sums["truth_sums"] ** 2, sums["n_test"][..., None], 0.0)
    return spread * (spread > least * squares)


def _r2(sums: Sums) -> Any:
    """As in scikit-learn, a constant truth scores 1 if met exactly, else 0; one row is NaN."""
    errors = sums["squared_errors"]
    unexplained = _ratio(errors, _truth_spread(sums, _NO_VARIANCE), errors != 0)
    return _ratio(1 - unexplained.mean(-1), sums["n_test"] > 1)


def _error_of_mean(total: Any, squares: Any, count: Any) -> Any:
    spread = squares - _ratio(total**2, count)
    return _ratio(abs(spread) * (spread > _NO_VARIANCE * squares), count * (count - 1)) ** 0.5


def _macro_error(variances: Any, sums: Sums) -> Any:
    return _ratio(variances.sum(-1) ** 0.5, (sums["class_rows"] > 0).sum(-1))


def _balanced_accuracy_error(sums: Sums) -> Any:
    recalls = _ratio(sums["class_hits"], sums["class_rows"], 0.0)
    return _macro_error(_ratio(abs(recalls * (1 - recalls)), sums["class_rows"], 0.0), sums)


def _f1_macro_error(sums: Sums) -> Any:
    """A mistake costs two classes a and b. 2a² + 2b² bounds (a + b)² with no confusion matrix."""
    (f1, size), hits = _f1_by_class(sums), sums["class_hits"]
    squares = 4 * hits * (1 - f1) ** 2 + 2 * abs(size - 2 * hits) * f1**2
    return _macro_error(_ratio(squares, size**2, 0.0), sums)


def _log_loss_error(sums: Sums) -> Any:
    return _error_of_mean(sums["log_losses"], sums["squared_log_losses"], sums["n_test"])


def _rmse_error(sums: Sums) -> Any:
    squares, count = sums["squared_errors"], sums["n_test"][..., None]
    of_square = _error_of_mean(squares, sums["quartic_errors"], count)
    return _ratio(of_square, 2 * _ratio(squares, count) ** 0.5, of_square).mean(-1)


def _mae_error(sums: Sums) -> Any:
    count = sums["n_test"][..., None]
    return _error_of_mean(sums["absolute_errors"], sums["squared_errors"], count).mean(-1)


def _r2_error(sums: Sums) -> Any:
    """A query adds e² - (1 - r2) d², for its error e and its truth's deviation d from the mean."""
    count, errors = sums["n_test"][..., None], sums["squared_errors"]
    first, second, third, fourth = (sums[name] for name in TRUTH_POWERS)
    mean, spread = _ratio(first, count), _truth_spread(sums, _NO_FOURTH_MOMENT)
    d4 = fourth - mean * (4 * third - mean * (6 * second - 3 * mean * first))
    e2_d2 = sums["errors_by_truth_squared"] - mean * (2 * sums["errors_by_truth"] - mean * errors)
    unexplained = _ratio(errors, spread)
    apart = sums["quartic_errors"] + unexplained**2 * d4
    squares = apart - 2 * unexplained * e2_d2
    of_mean = _error_of_mean(0.0, squares * (squares > _NO_VARIANCE * apart), count)
    return _ratio(count * of_mean, spread).mean(-1)


_BY_CLASS = ("class_hits", "class_rows")

# fmt: off
SCORES = {score.name: score for score in (
    Score("accuracy", "accuracy", "classification", True, ("hits",), _per_query("hits"),
          is_share=True, per_row=lambda predicted, truth: predicted == truth),
    Score("balanced_accuracy", "balanced accuracy", "classification", True, _BY_CLASS,
          _balanced_accuracy, error=_balanced_accuracy_error),
    Score("f1_macro", "macro F1", "classification", True, (*_BY_CLASS, "class_claims"), _f1_macro,
          error=_f1_macro_error),
    Score("top5", "top-5 accuracy", "classification", True, ("top5_hits",),
          _per_query("top5_hits"), is_share=True),
    Score("log_loss", "log loss", "classification", False, ("log_losses", "squared_log_losses"),
          _per_query("log_losses"), error=_log_loss_error),
    Score("rmse", "RMSE", "regression", False, ("squared_errors", "quartic_errors"), _rmse,
          per_row=lambda predicted, truth: (predicted - truth) ** 2, error=_rmse_error),
    Score("mae", "MAE", "regression", False, ("absolute_errors", "squared_errors"), _mae,
          per_row=lambda predicted, truth: abs(predicted - truth), error=_mae_error),
    Score("r2", "R²", "regression", True, (*ERROR_MOMENTS, *TRUTH_POWERS), _r2, error=_r2_error),
)}
# fmt: on

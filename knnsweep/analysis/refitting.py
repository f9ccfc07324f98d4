"""From a result to its chosen cell as a fitted estimator."""

from typing import TYPE_CHECKING, Any

import xarray as xr

from knnsweep.analysis.ranking import best
from knnsweep.analysis.settings import applying_axes, recorded_options
from knnsweep.axes.table import AXES
from knnsweep.errors import InputError

if TYPE_CHECKING:
    from knnsweep.estimators.classifier import KNNClassifier
    from knnsweep.estimators.regressor import KNNRegressor


def refit(
    result: xr.Dataset,
    data: Any,
    y: Any = None,
    score: str | None = None,
    *,
    rule: str = "best",
    groups: Any = None,
) -> "KNNClassifier | KNNRegressor":
    """Fit the cell that ``best`` chooses on the training rows that were swept.

    Parameters
    ----------
    result : xarray.Dataset
        From ``sweep`` or ``open_results``. Cut it with ``sel`` to refit a cell of your choice.
    data, y, groups
        As they were given to ``sweep``. Other training rows are refused; the test set is not
        needed. ``groups`` matters only where it is a column, which must stay out of the features.
    score, rule
        As for ``best``.

    Returns
    -------
    KNNClassifier or KNNRegressor
        With every setting of the cell, swept or not. What is drawn is drawn as in repeat 0.

    Examples
    --------
    >>> import knnsweep as ks
    >>> digits = ks.load("digits")
    >>> ks.refit(ks.sweep(digits, k=[1, 200], p=1), digits)
    KNNClassifier(image_shape=(8, 8), k=1, missing='error', p=1.0)
    """
    from knnsweep.api.fingerprints import check_same_training
    from knnsweep.datasets.arrays import as_data
    from knnsweep.estimators.classifier import KNNClassifier
    from knnsweep.estimators.parameters import FIT_OPTIONS
    from knnsweep.estimators.regressor import KNNRegressor

    chosen = best(result, score, rule=rule)
    if not {"fingerprint", "settings", "task"} <= set(result.attrs):
        raise InputError(
            "This result has lost the attributes that say how it was swept. "
            "Pass what sweep or open_results returned, cut only with sel."
        )
    task, recorded = result.attrs["task"], recorded_options(result)
    options = {name: recorded[name] for name in FIT_OPTIONS}
    if options["image_shape"]:
        options["image_shape"] = tuple(options["image_shape"])  # JSON made a list of it.
    axes = _axes_of(result, chosen, task)
    data = as_data(data, y, groups=groups)
    check_same_training(data, task, options["missing"], result.attrs["fingerprint"])
    estimator: Any = KNNClassifier if task == "classification" else KNNRegressor
    return estimator(**axes, **options).fit(data)


def _axes_of(result: xr.Dataset, chosen: dict[str, Any], task: str) -> dict[str, Any]:
    """The axes that were given and apply to the chosen cell."""
    if joined := [name for name in chosen if name not in AXES]:
        raise InputError(
            f"This result joins several sweeps along {joined[0]!r}, and records the data of only "
            f"one. Refit the sweep that the best cell ({joined[0]}={chosen[joined[0]]!r}) is from."
        )
    # The defaults would stand in for these, and give another cell.
    if lost := [name for name in result.attrs.get("axes", ["k"]) if name not in result.coords]:
        raise InputError(f"This result has lost its {lost[0]}. Cut it with sel, without drop=True.")
    axes = applying_axes(result.coords.to_dataset().sel(chosen), task)
    return {name: AXES[name].words.get(value, value) for name, value in axes.items()}

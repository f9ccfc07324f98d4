"""``KNNRegressor``."""

from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from knnsweep.estimators.estimator import KNNEstimator
from knnsweep.estimators.parameters import takes_parameters


@takes_parameters("regression")
class KNNRegressor(MultiOutputMixin, RegressorMixin, KNNEstimator):
    """Predict one target or several from the nearest training rows, as a sweep's cell does.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    n_features_in_, feature_names_in_
        The training columns. Only a DataFrame's have names.

    Examples
    --------
    >>> import knnsweep as ks
    >>> model = ks.KNNRegressor(k=2).fit([[0], [1], [2], [9]], [0.0, 1.0, 4.0, 81.0])
    >>> model.predict([[1.4]])
    array([2.5])
    """

    _task = "regression"

    def predict(self, X: Any) -> Any:
        """The targets of each row, shaped as ``y`` was. A dask array gives a lazy dask array."""
        return self._answer(X, _values)

    def _checked_targets(self, y: Any) -> Any:
        return y

    def _describe_targets(self, labels: np.ndarray, y: Any) -> None:
        self._is_flat = labels.ndim == 1 and getattr(y, "ndim", 1) == 1


def _values(fitted: KNNRegressor, predictions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return predictions[:, 0] if fitted._is_flat else predictions

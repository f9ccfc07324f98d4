"""``KNNClassifier``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from knnsweep.api.targets import Targets
from knnsweep.datasets.labels import to_numpy
from knnsweep.errors import InputError
from knnsweep.estimators.estimator import KNNEstimator
from knnsweep.estimators.parameters import takes_parameters


@takes_parameters("classification")
class KNNClassifier(ClassifierMixin, KNNEstimator):
    """Classify by the votes of the nearest training rows, exactly as a sweep's cell does.

    ``class_weight`` may also be a dict from class to a positive weight, as in scikit-learn.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : numpy.ndarray
        The sorted labels.
    n_features_in_, feature_names_in_
        The training columns. Only a DataFrame's have names.

    Examples
    --------
    >>> import knnsweep as ks
    >>> model = ks.KNNClassifier(k=3, p=1).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5], [8]]).tolist()
    ['a', 'b']
    """

    _task = "classification"
    class_weight: Any

    def predict(self, X: Any) -> Any:
        """The class of each row. A dask array gives a lazy dask array."""
        return self._answer(X, _labels)

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of ``classes_``. Lazy like ``predict``."""
        return self._answer(X, _shares)

    def _checked_targets(self, y: Any) -> Any:
        if isinstance(y, str | int):
            return y
        if getattr(y, "shape", ())[1:] == (1,):
            y = column_or_1d(y, warn=True)
        labels = to_numpy(y)
        if labels.dtype.kind == "f" and (labels > np.floor(labels)).any():
            raise InputError(
                "Unknown label type: continuous. y holds fractions, which are rarely classes. "
                "Use KNNRegressor, or give the classes as text."
            )
        return y

    def _describe_targets(self, labels: np.ndarray, y: Any) -> None:
        self.classes_ = np.array(self._model.cells.problem.classes, dtype=labels.dtype)

    def _class_weights(self, targets: Targets) -> np.ndarray | None:
        if not isinstance(self.class_weight, Mapping):
            return None
        if unknown := [label for label in self.class_weight if label not in targets.classes]:
            raise InputError(f"class_weight names {unknown[0]!r}, which is not a class of y.")
        weights = np.array([self.class_weight.get(label, 1) for label in targets.classes])
        if weights.dtype.kind not in "iuf" or not ((weights > 0) & (weights < np.inf)).all():
            raise InputError(f"class_weight={self.class_weight} needs finite weights above 0.")
        return weights


def _labels(fitted: KNNClassifier, predictions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return fitted.classes_[predictions]


def _shares(fitted: KNNClassifier, predictions: np.ndarray, shares: np.ndarray) -> np.ndarray:
    # scikit-learn takes the first largest share for the prediction, so a tie's winner gets a bit.
    outvoted = np.flatnonzero(shares.argmax(axis=1) != predictions)
    shares[outvoted, predictions[outvoted]] = np.nextafter(shares[outvoted].max(axis=1), 1)
    return shares

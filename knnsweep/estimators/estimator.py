"""What the classifier and the regressor share: fitting, and answering queries."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from knnsweep.api.evaluation import with_data_defaults
from knnsweep.api.models import Model
from knnsweep.api.placing import running_near
from knnsweep.api.targets import Targets, encode_targets, refuse_merged_classes
from knnsweep.axes import values
from knnsweep.axes.options import read_options
from knnsweep.datasets.arrays import as_data, as_queries
from knnsweep.datasets.data import Data
from knnsweep.datasets.limits import IN_MEMORY_BYTES
from knnsweep.datasets.rows import ArrayRows, Rows, is_instance, is_sparse
from knnsweep.engine.runner import LocalRunner
from knnsweep.errors import InputError
from knnsweep.estimators.parameters import changed_axes

Answer = Callable[[Any, np.ndarray, np.ndarray], np.ndarray]
"""From a fitted estimator, its predictions and its probabilities to what a method returns."""

_CONTAINERS = (
    ("pandas", "DataFrame"),
    ("dask.array", "Array"),
    ("xarray", "DataArray"),
    ("zarr", "Array"),
    ("numpy.ma", "MaskedArray"),
)


class KNNEstimator(BaseEstimator):
    """One cell of a sweep. A subclass names its task and reads its targets."""

    _task: ClassVar[str]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the training rows, and fit the steps that come before the search.

        ``X`` and ``y`` are as for ``sweep``, so ``X`` may be what ``load`` returned.
        """
        if not isinstance(X, Data):
            if y is None:
                raise InputError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None."
                )
            X, y = _checked(X), self._checked_targets(y)
        data = as_data(X, y)
        parameters = self.get_params()
        options = with_data_defaults(read_options(parameters), data)
        refuse_merged_classes(data.encoding, self._task)
        targets = encode_targets(data.labels, None, self._task)
        class_weights = self._class_weights(targets)
        if class_weights is not None:  # They take the place of the balancing weights.
            parameters["class_weight"] = "balanced"
        axes = changed_axes(parameters)
        rows = _read_if_few(data.train)
        if len(rows) == 1 and 1 < axes["k"] < np.inf:
            raise InputError(f"k={axes['k']} needs more rows than X has (1 sample). Use k=1.")
        with running_near("fit", rows) as runner:
            model = Model(rows, targets, axes, options, runner, class_weights, reused=True)
        self._model, self._encoding = model, data.encoding
        self._describe_targets(data.labels, y)
        self._describe_features(X, rows)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """``(distances, rows)`` of each query's nearest training rows, as ``neighbors`` gives.

        ``n_neighbors`` defaults to ``k``. Without ``X`` the queries are the training rows, and
        none is its own neighbour.
        """
        check_is_fitted(self)
        model, n_own = self._model, int(X is None)
        most = model.most_neighbours - n_own
        k = min(model.cells.ks[0], most)
        if n_neighbors is not None:
            k = values.read("n_neighbors", values.whole(1, most), n_neighbors)
        queries = model.rows if X is None else self._queries(X)
        with running_near("kneighbors", model.rows, queries) as runner:
            distances, rows = model.neighbours(queries, int(k) + n_own, runner)
        if X is None:
            distances, rows = _without_own_row(distances, rows)
        return (distances, rows) if return_distance else rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "mean"
        return tags

    def _checked_targets(self, y: Any) -> Any:
        raise NotImplementedError

    def _describe_targets(self, labels: np.ndarray, y: Any) -> None:
        raise NotImplementedError

    def _class_weights(self, targets: Targets) -> np.ndarray | None:
        return None

    def _describe_features(self, X: Any, rows: Rows) -> None:
        columns = list(X.columns) if is_instance(X, "pandas", "DataFrame") else []
        self.n_features_in_ = len(columns) or rows.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if columns and all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(columns, dtype=object)

    def _answer(self, X: Any, answer: Answer) -> Any:
        check_is_fitted(self)
        X = X.data if is_instance(X, "xarray", "DataArray") else X
        if is_instance(X, "dask.array", "Array"):
            from knnsweep.estimators.lazy import map_rows

            # A copy, so that a later fit changes nothing.
            return map_rows(partial(copy(self)._answer_block, answer), X)
        queries = self._queries(X)
        with running_near("predict", self._model.rows, queries) as runner:
            return answer(self, *self._model.predictions(queries, runner))

    def _answer_block(self, answer: Answer, block: np.ndarray) -> np.ndarray:
        """On one thread, since dask runs the blocks side by side."""
        return answer(self, *self._model.predictions(self._queries(block), LocalRunner(threads=1)))

    def _queries(self, X: Any) -> Rows:
        rows = as_queries(_checked(X, fewest_rows=0), self._encoding)
        width = self._model.rows.shape[1]
        if rows.shape[1] != width:
            way_out = " Pass a DataFrame with the training columns." * (self._encoding is not None)
            raise InputError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {width} "
                f"features as input.{way_out}"
            )
        return rows


def _without_own_row(distances: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each list less its own query, or less its last row where it does not hold its query."""
    kept = rows != np.arange(len(rows))[:, None]
    kept[kept.all(axis=1), -1] = False
    return distances[kept].reshape(len(kept), -1), rows[kept].reshape(len(kept), -1)


def _checked(X: Any, fewest_rows: int = 1) -> Any:
    """Plain arrays get scikit-learn's checks, whose errors its other tools expect."""
    is_plain = type(X) is np.ndarray and X.ndim > 1 and X.size > 0 and X.dtype.kind in "biuf"
    if is_plain or is_sparse(X) or any(is_instance(X, *kind) for kind in _CONTAINERS):
        return X
    try:
        return check_array(
            X, ensure_all_finite=False, allow_nd=True, ensure_min_samples=fewest_rows
        )
    except ValueError as error:
        raise InputError(str(error)) from None


def _read_if_few(rows: Rows) -> Rows:
    """Stored rows that are few are read once, which also frees a pickle from the store."""
    if rows.in_memory or rows.nbytes > IN_MEMORY_BYTES:
        return rows
    return ArrayRows(rows.read(0, len(rows)))

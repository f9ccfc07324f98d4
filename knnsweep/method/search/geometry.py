"""What each family of metrics does with coordinates, and its plain, unpruned distances."""

from collections.abc import Callable, Sequence

import numpy as np

from knnsweep.axes.metrics import Metric
from knnsweep.errors import FitError, InputError
from knnsweep.kernels.minkowski import Norm, distance_matrix, unit_rows
from knnsweep.kernels.products import project
from knnsweep.kernels.rounding import round_all


class Geometry:
    """One or more distances on the same coordinates, each with a list per query."""

    n_settings = 1
    norms: tuple[Norm, ...] = ()
    """Empty unless the distances are Minkowski's, which is what every fast path needs."""

    def rows(self, X: np.ndarray) -> np.ndarray:
        return X

    def queries(self, Q: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(Q, dtype=np.float64)

    def matrix(self, queries: np.ndarray, rows: np.ndarray, setting: int) -> np.ndarray:
        """Rounded distances between what ``queries`` and ``rows`` returned."""
        raise NotImplementedError


class Minkowski(Geometry):
    def __init__(self, norms: Sequence[Norm]) -> None:
        self.norms, self.n_settings = tuple(norms), len(norms)

    def matrix(self, queries: np.ndarray, rows: np.ndarray, setting: int) -> np.ndarray:
        out = np.empty((len(queries), len(rows)))
        distance_matrix(queries, rows, self.norms[setting], out)
        return out


class Angular(Minkowski):
    """Half the squared Euclidean distance between unit rows."""

    def __init__(self, width: int, centred: bool) -> None:
        super().__init__([Norm(2.0, width + 2, True)])
        self.centred = centred

    def rows(self, X: np.ndarray) -> np.ndarray:
        return self._unit(X, spare=X.shape[1])

    def queries(self, Q: np.ndarray) -> np.ndarray:
        return self._unit(Q, spare=Q.shape[1] + 1)

    def _unit(self, X: np.ndarray, spare: int) -> np.ndarray:
        out = np.zeros((len(X), X.shape[1] + 2))
        unit_rows(X, self.centred, spare, out)
        return out


class Bilinear(Geometry):
    """Minus the similarity q'Bx, so that the most similar row is the nearest."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights

    def queries(self, Q: np.ndarray) -> np.ndarray:
        return project(Q, -self.weights)

    def matrix(self, queries: np.ndarray, rows: np.ndarray, setting: int) -> np.ndarray:
        out = np.ascontiguousarray(project(rows, queries.T).T)
        if not np.isfinite(out).all():
            raise FitError("The bilinear similarity overflows float64. Scale the features.")
        round_all(out)
        return out


class Custom(Geometry):
    def __init__(self, metric: Metric) -> None:
        assert metric.function is not None
        self.name = metric.name
        self.function: Callable[[np.ndarray, np.ndarray], np.ndarray] = metric.function

    def rows(self, X: np.ndarray) -> np.ndarray:
        return X.astype(np.float64, copy=False)

    def matrix(self, queries: np.ndarray, rows: np.ndarray, setting: int) -> np.ndarray:
        out = np.array(self.function(queries, rows), dtype=np.float64, order="C")
        if out.shape != (len(queries), len(rows)):
            raise InputError(
                f"The metric {self.name!r} returned shape {out.shape} for {len(queries)} queries "
                f"and {len(rows)} rows. It must return the matrix of all their distances."
            )
        if (wrong := ~((out >= 0) & (out < np.inf))).any():
            raise InputError(
                f"The metric {self.name!r} returned {out[wrong][0]}. "
                "Distances must be finite and at least 0."
            )
        round_all(out)
        return out

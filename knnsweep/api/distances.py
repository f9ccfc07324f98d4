"""``neighbors`` and ``pairwise_distances``."""

from typing import TYPE_CHECKING, Any

import numpy as np

from knnsweep.api.models import Model
from knnsweep.api.placing import find_client, running_on, tell
from knnsweep.axes import values
from knnsweep.axes.grid import applicable, canonical, read_grid
from knnsweep.axes.metrics import METRICS
from knnsweep.axes.options import read_options
from knnsweep.axes.table import AXES
from knnsweep.datasets.rows import Rows, as_rows
from knnsweep.errors import InputError
from knnsweep.kernels.hashing import LARGEST_VALUE
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.reading import as_floats
from knnsweep.method.search.geometry import Angular, Custom, Geometry, Minkowski

if TYPE_CHECKING:
    import dask.array as da

_SEARCH_OPTIONS = ("missing", "seed", "shuffle", "image_shape")
_MATRIX_BLOCK = 2048


def neighbors(
    X: Any, queries: Any, k: int, *, client: Any = None, chunks: int | None = None, **settings: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Find the k rows of ``X`` nearest to each query.

    Parameters
    ----------
    X, queries
        2-D arrays of numbers: numpy, pandas, dask, xarray or zarr.
    client, chunks
        As for ``sweep``.
    **settings
        One value for any axis that needs no labels (``metric``, ``p``, ``scale``, ``pca``,
        ``search`` and so on), and the options ``missing``, ``seed`` and ``image_shape``.

    Returns
    -------
    distances, rows : numpy.ndarray
        Both (queries, k), nearest first. Equal distances are in row order.

    Examples
    --------
    >>> import knnsweep as ks
    >>> ks.neighbors([[5, 0], [3, 4], [1, 1]], [[0, 0]], k=2, p=1)
    (array([[2., 5.]]), array([[2, 0]]))
    """
    k, rows = values.read("k", values.whole(), k), _some_rows(X, "X")
    axes = {name: value for name, value in settings.items() if name not in _SEARCH_OPTIONS}
    for name in read_grid(axes).given:
        if AXES[name].stage == "vote" or name in ("n_features", "per_class", "pairs"):
            raise InputError(
                f"{name} needs labels, and neighbors has none. Use sweep or an estimator."
            )
    if len(rows.row_shape) == 2:
        settings.setdefault("image_shape", rows.row_shape)
    with running_on(find_client(client), "neighbors", tell) as runner:
        model = Model(rows, None, axes | {"k": k}, read_options(settings), runner)
        return model.neighbours(_matched(queries, X), k, runner, chunks)


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    metric: str = "minkowski",
    p: float | None = None,
    chunks: int | None = None,
) -> "da.Array":
    """The distance from each row of ``X`` to each of ``Y`` (or of ``X``), as a lazy dask array.

    The values are exactly those that ``neighbors`` and ``sweep`` rank by. ``metric`` is any
    Minkowski or angular one, or a registered one. ``chunks`` is the side of a block.

    Examples
    --------
    >>> import knnsweep as ks
    >>> ks.pairwise_distances([[0, 0], [3, 4]]).compute()
    array([[0., 5.],
           [5., 0.]])
    """
    import dask.array as da

    from knnsweep.datasets.dask_rows import dask_array_of

    left = _some_rows(X, "X")
    right = left if Y is None else _matched(Y, X)
    if left.shape[1] != right.shape[1]:
        raise InputError(f"X has {left.shape[1]} features, but Y has {right.shape[1]}.")
    side = _MATRIX_BLOCK if chunks is None else values.read("chunks", values.whole(), chunks)
    a, b = (dask_array_of(rows).rechunk((side, -1)) for rows in (left, right))
    geometry = _geometry(metric, p, left.shape[1])
    return da.blockwise(
        _distance_block,
        "ij",
        *(a, "if", b, "jf"),
        geometry=geometry,
        concatenate=True,
        meta=np.empty((0, 0)),
        token="pairwise_distances",
    )


def _geometry(metric: str, p: float | None, width: int) -> Geometry:
    given = {"metric": AXES["metric"].read(metric), "p": AXES["p"].read(2 if p is None else p)}
    settings = applicable(given, "")
    if p is not None and "p" not in settings:
        raise InputError(f"p applies only to metric='minkowski', not to {metric!r}.")
    record = METRICS[metric]
    if record.family == "minkowski":
        return Minkowski([Norm(canonical(settings)["p"], width, False)])
    if record.family == "angular":
        return Angular(width, record.centred)
    if record.family == "custom":
        return Custom(record)
    raise InputError(f"metric={metric!r} ranks rows, but has no full matrix. Use neighbors.")


def _distance_block(a: np.ndarray, b: np.ndarray, geometry: Geometry) -> np.ndarray:
    a, b = as_floats(a), as_floats(b)
    if not all(float(np.abs(side).max()) <= LARGEST_VALUE for side in (a, b)):
        raise InputError(f"Features must be finite, with no NaN, and at most {LARGEST_VALUE:g}.")
    return geometry.matrix(geometry.queries(a), geometry.rows(b), 0)


def _some_rows(X: Any, name: str) -> Rows:
    rows = as_rows(X)
    if 0 in rows.shape:
        raise InputError(f"{name} has shape {rows.shape}. It needs a row and a feature at least.")
    return rows


def _matched(queries: Any, X: Any) -> Rows:
    """Two DataFrames are matched by column name, never by position."""
    if hasattr(queries, "columns") and hasattr(X, "columns"):
        if set(queries.columns) != set(X.columns):
            odd = sorted(map(str, set(queries.columns) ^ set(X.columns)))
            raise InputError(f"Only one of the two tables has the columns {', '.join(odd)}.")
        queries = queries[list(X.columns)]
    return _some_rows(queries, "The second array")

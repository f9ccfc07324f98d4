"""Reading back what a cell fits on its training rows."""

from typing import Any

import numpy as np

from knnsweep.api.evaluation import with_data_defaults
from knnsweep.api.models import Model
from knnsweep.api.placing import find_client, running_on
from knnsweep.api.targets import encode_targets, infer_task, refuse_merged_classes
from knnsweep.axes.grid import read_grid
from knnsweep.axes.options import read_options
from knnsweep.datasets.arrays import as_data
from knnsweep.errors import InputError
from knnsweep.method.steps.pca import Projection
from knnsweep.method.steps.similarity import Similarity

_OPTIONS = ("seed", "shuffle", "missing", "task", "image_shape")


def similarity_weights(
    data: Any, y: Any = None, *, client: Any = None, **settings: Any
) -> np.ndarray:
    """Fit the matrix B by which ``metric="bilinear"`` ranks, on all the training rows.

    Parameters
    ----------
    data, y, client
        As for ``sweep``.
    **settings
        One value for any axis, such as ``mask``, ``pairs`` and ``ridge``, and the options
        ``seed``, ``shuffle``, ``missing``, ``task`` and ``image_shape``.

    Returns
    -------
    numpy.ndarray
        (features, features), in the space after any scaling, selection or PCA. The similarity
        of a query q to a row x is ``q @ B @ x``.

    Examples
    --------
    >>> import knnsweep as ks
    >>> B = ks.similarity_weights(ks.load("digits"), mask="neighbor", pairs="all", ridge=1e6)
    >>> B.shape, bool(B[20, 21]), bool(B[20, 22])
    ((64, 64), True, False)
    """
    model = _fit(data, y, client, {"metric": "bilinear", **settings})
    return _last_step(model, Similarity, "metric='bilinear'").weights(
        model.cells.recipes[0].get("ridge")
    )


def principal_components(
    data: Any, y: Any = None, *, pca: int, client: Any = None, **settings: Any
) -> np.ndarray:
    """Fit the directions that ``pca`` projects on, on all the training rows.

    Parameters
    ----------
    data, y, client
        As for ``sweep``.
    pca
        How many.
    **settings
        As for ``similarity_weights``; for example ``pca_solver`` and ``scale``.

    Returns
    -------
    numpy.ndarray
        (features, pca) orthonormal columns. Those beyond the data's rank are 0.

    Examples
    --------
    >>> import knnsweep as ks
    >>> ks.principal_components(ks.load("digits"), pca=2, pca_solver="oja").shape
    (64, 2)
    """
    model = _fit(data, y, client, {"pca": pca, **settings})
    kept = _last_step(model, Projection, "a number for pca").components[:, : int(pca)]
    return np.pad(kept, ((0, 0), (0, int(pca) - kept.shape[1])))


def _fit(data: Any, y: Any, client: Any, settings: dict[str, Any]) -> Model:
    data = as_data(data, y)
    axes = {"k": 1} | {name: value for name, value in settings.items() if name not in _OPTIONS}
    grid, options = read_grid(axes), with_data_defaults(read_options(settings), data)
    task = infer_task(data.labels, grid, options)
    refuse_merged_classes(data.encoding, task)
    targets = encode_targets(data.labels, None, task)
    with running_on(find_client(client), "fit", lambda _: None) as runner:
        return Model(data.train, targets, axes, options, runner)


def _last_step(model: Model, kind: type, needs: str) -> Any:
    fitted = [step for step in model.fitted.transforms if isinstance(step, kind)]
    if not fitted:
        raise InputError(f"These settings fit nothing of the kind. Give {needs}.")
    return fitted[-1]

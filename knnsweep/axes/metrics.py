"""The table of metrics."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from knnsweep.errors import InputError

Family = Literal["minkowski", "angular", "similarity", "image", "custom"]


@dataclass(frozen=True)
class Metric:
    """A distance. Its family says how it is searched."""

    name: str
    family: Family
    p: float | None = None
    """The Minkowski power that this name stands for."""
    centred: bool = False
    """Whether an angular metric subtracts each row's mean first."""
    function: Callable[[Any, Any], Any] | None = None
    """The distances of a custom metric, as for ``register_metric``."""
    kernel: str = ""
    """Those of an image metric, as "module:function", so that the table imports no compiler.

    ``method/images.py`` says what it takes and gives.
    """


METRICS = {
    metric.name: metric
    for metric in (
        Metric("minkowski", "minkowski"),
        Metric("euclidean", "minkowski", p=2.0),
        Metric("manhattan", "minkowski", p=1.0),
        Metric("chebyshev", "minkowski", p=math.inf),
        Metric("cosine", "angular"),
        Metric("correlation", "angular", centred=True),
        Metric("bilinear", "similarity"),
        Metric("tangent", "image", kernel="knnsweep.kernels.tangent:tangent_distances"),
        Metric("deformation", "image", kernel="knnsweep.kernels.deformation:deformation_distances"),
    )
}


def metric_named(name: str) -> Metric:
    """A stored sweep may name a custom metric that this process never registered."""
    return METRICS.get(name) or Metric(name, "custom")


def register_metric(name: str, function: Callable[[Any, Any], Any]) -> None:
    """Add a distance of your own to the values of the ``metric`` axis.

    Parameters
    ----------
    name
        The value to pass as ``metric=``. A result store knows the metric by this name alone, so
        give a changed function a new name.
    function
        ``function(queries, rows)`` takes two 2-D float64 arrays and returns the matrix of their
        distances, all finite and at least 0. Each entry must depend on its own pair only. The
        function travels to workers with the tasks.

    Examples
    --------
    >>> import knnsweep as ks
    >>> from scipy.spatial.distance import cdist
    >>> ks.register_metric("canberra", lambda queries, rows: cdist(queries, rows, "canberra"))
    >>> ks.neighbors([[1.0], [3.0]], [[3.0]], k=2, metric="canberra")[0]
    array([[0. , 0.5]])
    """
    if not isinstance(name, str) or not name or not callable(function):
        raise InputError("register_metric takes a name and a function(queries, rows).")
    if name in METRICS and METRICS[name].family != "custom":
        raise InputError(f"{name!r} is a built-in metric. Register yours under another name.")
    METRICS[name] = Metric(name, "custom", function=function)

"""Exact, distributed k-nearest-neighbour parameter sweeps."""

from importlib import import_module
from typing import Any

from knnsweep.errors import InputError, KnnsweepError, SweepWarning
from knnsweep.version import __version__

# Loaded on first use, so that `knnsweep --help` never waits for numba, dask or bokeh.
_HOMES = {
    "Data": "datasets.data",
    "load": "datasets.loading",
    "sweep": "api.sweeping",
    "plan": "api.sweeping",
    "neighbors": "api.distances",
    "pairwise_distances": "api.distances",
    "similarity_weights": "api.fitted",
    "principal_components": "api.fitted",
    "register_metric": "axes.metrics",
    "open_results": "results.store",
    "summary": "analysis.ranking",
    "best": "analysis.ranking",
    "compare": "analysis.comparing",
    "refit": "analysis.refitting",
    "KNNClassifier": "estimators.classifier",
    "KNNRegressor": "estimators.regressor",
    "plot": "views.plots",
    "report": "views.reports",
}

__all__ = ["InputError", "KnnsweepError", "SweepWarning", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'knnsweep' has no attribute {name!r}")
    return getattr(import_module(f"knnsweep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Other libraries' exact searches. Each takes (X, queries, k, p) and returns the nearest rows."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import faiss
import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

FAISS_METRICS = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, np.inf: faiss.METRIC_Linf}


@dataclass(frozen=True)
class Library:
    name: str
    module: str
    search: Callable[[np.ndarray, np.ndarray, int, float], np.ndarray]


def faiss_search(X, queries, k, p):
    return faiss.knn(queries, X, k, FAISS_METRICS.get(p, faiss.METRIC_Lp), float(p))[1]


def sklearn_search(X, queries, k, p):
    return NearestNeighbors(p=p, n_jobs=-1).fit(X).kneighbors(queries, k, return_distance=False)


def intelex_search(X, queries, k, p):
    from sklearnex.neighbors import NearestNeighbors as Accelerated

    return Accelerated(p=p, algorithm="brute").fit(X).kneighbors(queries, k, return_distance=False)


def tree_search(X, queries, k, p):
    return cKDTree(X).query(queries, k, p=p, workers=-1)[1].reshape(-1, k)


FAISS = Library("FAISS", "faiss", faiss_search)
SKLEARN = Library("scikit-learn", "sklearn", sklearn_search)
INTELEX = Library("intelex", "sklearnex", intelex_search)
TREE = Library("cKDTree", "scipy", tree_search)


def installed(libraries):
    """intelex exists for x86 alone. The table names the peer that each ratio is against."""
    return [library for library in libraries if find_spec(library.module)]

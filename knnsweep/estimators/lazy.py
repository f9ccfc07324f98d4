"""A function of rows, applied to a dask array."""

import operator
from collections.abc import Callable
from uuid import uuid4

import dask
import dask.array as da
import numpy as np


def map_rows(function: Callable[[np.ndarray], np.ndarray], X: da.Array) -> da.Array:
    """``function`` of each block of whole rows. It gives a value or a vector for each row."""
    empty = function(np.empty((0, *X.shape[1:]), X.dtype))
    whole_rows = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    # It holds the training rows, so it gets one key and travels once.
    shared = dask.delayed(function, name=f"estimator-{uuid4().hex}", traverse=False)
    # blockwise numbers the axes: rows are 0 on both sides, and a vector's axis is a new one.
    new_axes = {X.ndim: empty.shape[1]} if empty.ndim == 2 else {}
    return da.blockwise(
        operator.call,
        (0, *new_axes),
        *(shared, None),
        *(whole_rows, tuple(range(X.ndim))),
        new_axes=new_axes,
        concatenate=True,
        meta=empty,
        name=f"predict-{uuid4().hex}",
    )

"""Results written by hand, so that the right ranking is plain to see."""

import numpy as np
import xarray as xr


def result_of(scores, score="accuracy", n_test=100, n_train=400, **coords):
    """``scores`` over ``coords``, in their order. NaN is a missing cell."""
    scores = np.asarray(scores, dtype=float)
    status = np.where(np.isnan(scores), "missing", "done").astype(object)
    return xr.Dataset(
        {
            score: (list(coords), scores),
            "status": (list(coords), status),
            "n_test": n_test,
            "n_train": n_train,
        },
        {name: list(values) for name, values in coords.items()},
        {"scores": [score], "evaluation": "cv" if "fold" in coords else "test", "splits": "same"},
    )


def random_result(**coords):
    shape = [len(values) for values in coords.values()]
    return result_of(np.random.default_rng(0).uniform(0.5, 0.9, shape), **coords)

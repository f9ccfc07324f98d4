"""Distances that know the rows are images, and the digits that they still misread."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import knnsweep as ks
from knnsweep.results.wording import spell
from knnsweep.studies.figures import half_curves, half_wide, strips
from knnsweep.studies.study import Study
from knnsweep.studies.tables import five_best, percent, percent_table
from knnsweep.views.confusion import confusion_of_counts
from knnsweep.views.pages import Block

METRICS = ["euclidean", "tangent", "deformation"]
HUMAN = 97.5
MNIST_FILES = "train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz"


def sweep_metrics(study: Study, usps: ks.Data) -> tuple[xr.Dataset, dict[str, dict[str, Any]]]:
    """The sweep, and the cell that the training set chooses for each metric.

    Cells differ by a few digits, so one draw of folds would decide between them by luck.
    Leave-one-out has no draw, and searches as many rows as the test digits do.
    """
    result = study.sweep(
        "images",
        usps,
        metric=METRICS,
        shortlist=study.pick([30, 100, 300], [8]),
        k=range(1, 6),
        weights=["uniform", "inverse_square"],
        cv="loo",
    )
    chosen = {metric: ks.best(result.sel(metric=metric)) for metric in METRICS}
    del chosen["euclidean"]["shortlist"]
    return result, chosen


def image_metrics(result: xr.Dataset, chosen: dict[str, dict[str, Any]]) -> list[Block]:
    def row(metric: str) -> list[str]:
        cell = result.sel(metric=metric, **chosen[metric])
        scores = (float(percent(cell, name).mean()) for name in ("accuracy", "test_accuracy"))
        return [metric, spell(chosen[metric]), *(f"{score:.2f}%" for score in scores)]

    longest = result.isel(shortlist=-1).sel(weights="uniform")
    return [
        f"Humans score {HUMAN}% on the test digits. Every setting here was chosen by "
        "leave-one-out on the training set.",
        pd.DataFrame(map(row, METRICS), columns=["metric", "chosen", "leave-one-out", "test"]),
        "The five best cells on the training set. Those marked near_best are within one "
        "standard error of the first, so it barely tells them apart.",
        five_best(result),
        half_curves(longest, "Leave-one-out, longest shortlist", "k", "metric"),
        half_curves(
            result.sel(k=1, weights="uniform"), "Leave-one-out, k = 1", "shortlist", "metric"
        ),
    ]


def mistakes(study: Study, usps: ks.Data, chosen: dict[str, dict[str, Any]]) -> list[Block]:
    keep = ["confusion", "predictions"]
    cells = {
        metric: study.sweep(f"mistakes-{metric}", usps, metric=metric, keep=keep, **chosen[metric])
        for metric in ("euclidean", "deformation")
    }
    wrong = np.flatnonzero(cells["deformation"].predictions != cells["deformation"].truth)
    X, y, queries, truth = (np.asarray(a) for a in (usps.X, usps.y, usps.X_test, usps.y_test))
    search = {"image_shape": (16, 16), "shortlist": chosen["deformation"]["shortlist"]}
    _, rows = ks.neighbors(
        X, queries[wrong], 3, metric="deformation", client=study.client, **search
    )
    matrices = [
        half_wide(confusion_of_counts(cell.confusion, f"Confusion, {metric}"))
        for metric, cell in cells.items()
    ]
    misread = strips(
        np.concatenate([queries[wrong, None], X[rows]], axis=1).reshape(len(wrong), 4, 16, 16),
        np.column_stack([truth[wrong], y[rows]]),
        f"The {len(wrong)} digits that the deformation distance misreads",
        "each test digit with its label, then its three nearest training digits",
    )
    return [*matrices, misread]


def mnist(study: Study, chosen: dict[str, dict[str, Any]]) -> list[Block]:
    folder = Path(os.environ.get("KNNSWEEP_DATA", ""), "mnist")
    if not (folder / MNIST_FILES[0]).is_file():
        return [
            "Not run: MNIST is not downloaded automatically. To include it, set KNNSWEEP_DATA to "
            f"a folder that holds its four files, such as mnist/{MNIST_FILES[0]}."
        ]
    result = study.sweep(
        "mnist",
        ks.load(folder / MNIST_FILES[0], test=folder / MNIST_FILES[1]),
        metric=METRICS,
        shortlist=chosen["deformation"]["shortlist"],
        k=[1, 3],
        **study.pick({}, {"train_size": 2000, "test_size": 500}),
    )
    return [
        f"Accuracy on {int(result.n_test.max()):,} MNIST test digits, with the shortlist and "
        "constants chosen on USPS.",
        percent_table(percent(result), "k"),
    ]

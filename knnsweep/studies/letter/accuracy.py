"""The lecture's three results on Letter, and what a wide sweep finds."""

import pandas as pd

import knnsweep as ks
from knnsweep.analysis.rendering import for_reading
from knnsweep.studies.figures import half_curves
from knnsweep.studies.study import Study
from knnsweep.studies.tables import percent
from knnsweep.views.pages import Block, Bullets

PUBLISHED = (("euclidean", 1, 96.0), ("manhattan", 5, 95.9), ("correlation", 1, 95.1))


def lecture(study: Study, letter: ks.Data) -> list[Block]:
    metrics = [metric for metric, _, _ in PUBLISHED]
    result = study.sweep(
        "lecture", letter, metric=metrics, k=range(1, 11), weights="inverse", cv=10
    )
    rows = [
        (metric, k, f"{published}%", f"{float(percent(result, metric=metric, k=k)):.2f}%")
        for metric, k, published in PUBLISHED
    ]
    return [
        "Ten folds of 20,000 letters, with votes weighted by inverse distance.",
        pd.DataFrame(rows, columns=["metric", "k", "published", "ours"]),
        half_curves(result, "The lecture's three metrics", "k", "metric"),
    ]


def wide_sweep(study: Study, letter: ks.Data) -> list[Block]:
    result = study.sweep(
        "wide",
        letter,
        k=range(1, 21),
        p=study.pick([1, 2, 3], [2]),
        scale=study.pick(["none", "standard"], ["none"]),
        n_features=study.pick([*range(8, 17)], [11, 16]),
        select=study.pick(["f_score", "mutual_info", "relief"], ["mutual_info"]),
        weights=["uniform", "inverse", "inverse_square", "tricube"],
        cv=study.pick(10, 2),
    )
    table, winner = ks.summary(result), ks.best(result)
    others = {axis: winner[axis] for axis in winner if axis not in ("n_features", "select")}
    return [
        f"The best of {len(table):,} cells.",
        for_reading(table.head(5)),
        Bullets(table.attrs["notes"]),
        half_curves(
            result.sel(others), "Features kept, at the best of the rest", "n_features", "select"
        ),
    ]

"""The lecture's three results on Letter, and what a wide sweep finds."""

import pandas as pd

import knnsweep as ks
from knnsweep.analysis.rendering import for_reading
from knnsweep.studies.bench import Bench, percent
from knnsweep.studies.pictures import curves
from knnsweep.views.pages import Block, Bullets

PUBLISHED = (("euclidean", 1, 96.0), ("manhattan", 5, 95.9), ("correlation", 1, 95.1))


def lecture(bench: Bench, letter: ks.Data) -> list[Block]:
    metrics = [metric for metric, _, _ in PUBLISHED]
    result = bench.sweep(
        "lecture", letter, metric=metrics, k=range(1, 11), weights="inverse", cv=10
    )
    rows = [
        (metric, k, f"{published}%", f"{float(percent(result, metric=metric, k=k)):.2f}%")
        for metric, k, published in PUBLISHED
    ]
    return [
        "Ten folds of 20,000 letters, with votes weighted by inverse distance.",
        pd.DataFrame(rows, columns=["metric", "k", "published", "ours"]),
        curves(result, "The lecture's three metrics", "k", "metric"),
    ]


def wide_sweep(bench: Bench, letter: ks.Data) -> list[Block]:
    result = bench.sweep(
        "wide",
        letter,
        k=range(1, 21),
        p=bench.pick([1, 2, 3], [2]),
        scale=bench.pick(["none", "standard"], ["none"]),
        n_features=bench.pick([*range(8, 17)], [11, 16]),
        select=bench.pick(["f_score", "mutual_info", "relief"], ["mutual_info"]),
        weights=["uniform", "inverse", "inverse_square", "tricube"],
        cv=bench.pick(10, 2),
    )
    table, winner = ks.summary(result), ks.best(result)
    others = {axis: winner[axis] for axis in winner if axis not in ("n_features", "select")}
    return [
        f"The best of {len(table):,} cells.",
        for_reading(table.head(5)),
        Bullets(table.attrs["notes"]),
        curves(
            result.sel(others), "Features kept, at the best of the rest", "n_features", "select"
        ),
    ]

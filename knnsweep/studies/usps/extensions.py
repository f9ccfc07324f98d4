"""What the study left out, apart from image distances."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import subspace_angles

import knnsweep as ks
from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.studies.figures import HALF, half_curves, weight_map
from knnsweep.studies.study import Study
from knnsweep.studies.tables import five_best, percent, percent_table
from knnsweep.views.pages import Block

SOLVERS = ["exact", "oja"]


def tie_breakers(study: Study, usps: ks.Data) -> list[Block]:
    rules = ["nearest", "random", "smallest", "expected"]
    result = study.sweep("ties", usps, k=range(1, 13), tie_break=rules, repeats=study.pick(20, 2))
    tied = percent(result, "vote_ties", k=2, tie_break="nearest")
    return [
        f"At k = 2, {float(tied):.1f}% of votes are tied. Expected is the exact mean of random.",
        percent_table(percent(result, k=[2, 3, 4, 5, 10]).transpose("tie_break", "k"), "k"),
        half_curves(result, "Tie-breakers", "k", "tie_break"),
    ]


def cross_validation(study: Study, usps: ks.Data) -> list[Block]:
    result = study.sweep(
        "chosen",
        usps,
        k=range(1, 16),
        p=study.pick([1, 2, 3], [2]),
        pca=study.pick([25, 40, 60, None], [25, 40]),
        weights=["uniform", "inverse_square", "tricube"],
        cv=study.pick(5, 2),
    )
    return [
        "The study chose its settings on the test digits. Here folds of the training set choose, "
        "and the test digits only score the choice. They are harder than the training digits.",
        five_best(result),
    ]


def sweep_pairs(study: Study, usps: ks.Data) -> xr.Dataset:
    return study.sweep(
        "pairs",
        usps,
        metric="bilinear",
        k=4,
        mask=study.pick(["pointwise", "neighbor"], ["pointwise"]),
        pairs=["random", "in_order", "confused", "all"],
        pair_target=["signed", "binary"],
    )


def pairs_and_targets(study: Study, usps: ks.Data, pairs: xr.Dataset) -> list[Block]:
    ridges = 10.0 ** np.arange(0, 13, study.pick(1, 4))
    masks = study.pick(["pointwise", "neighbor", "full"], ["pointwise", "full"])
    fit = {"pairs": "all", "pair_target": "binary"}
    result = study.sweep("all-pairs", usps, metric="bilinear", k=4, mask=masks, ridge=ridges, **fit)
    ridge = ks.best(result.sel(mask="full"))["ridge"]
    weights = ks.similarity_weights(usps, client=study.client, mask="full", ridge=ridge, **fit)
    return [
        "Accuracy at k = 4 with the default ridge of 1e-6. A sample has 400 pairs for each pair "
        "of classes, at most 22,000. All pairs are 53 million.",
        percent_table(percent(pairs), "pairs"),
        half_curves(result, "All pairs, binary targets", "ridge", "mask"),
        weight_map(
            weights, "The 65,536 weights of the full mask", f"pixel by pixel, at ridge {ridge:g}"
        ),
    ]


def oja(study: Study, usps: ks.Data) -> list[Block]:
    result = study.sweep("oja", usps, k=[1, 4, 10], pca=25, pca_solver=SOLVERS)
    exact, learned = (
        ks.principal_components(usps, client=study.client, pca=25, pca_solver=solver)
        for solver in SOLVERS
    )
    centred = np.asarray(usps.X - usps.X.mean(axis=0))
    share = np.sum((centred @ learned) ** 2) / np.sum((centred @ exact) ** 2)
    angle = np.degrees(subspace_angles(exact, learned).max())
    return [
        "The study found its 25 components by Oja's rule. The largest angle between the subspace "
        f"that the rule finds here and the exact one is {angle:.1f}°, and it holds {share:.3%} as "
        "much variance.",
        percent_table(percent(result), "k"),
    ]


def sampling_noise(study: Study, usps: ks.Data, by_k: xr.Dataset) -> list[Block]:
    repeats = study.pick(50, 5)
    samples = study.sweep("samples", usps, k=range(1, 31), test_size=100, repeats=repeats).accuracy
    samples = 100 * samples.transpose("repeat", "k")
    k = samples.k.values
    whole = percent(by_k, data="raw", k=k)
    drawn = canvas("Scoring on 100 digits", "neighbours (k)", "accuracy (%)", width=HALF)
    for line in samples.values:
        drawn.line(k, line, color=COLOURS[-1], alpha=0.3, legend_label="one sample")
    mean = samples.mean("repeat").values
    drawn.line(k, mean, color=COLOURS[1], line_width=2, legend_label=f"mean of {repeats}")
    drawn.line(k, whole.values, color=COLOURS[0], line_width=2, legend_label="all 2007 digits")
    drawn.legend.update(location="bottom_left", orientation="horizontal")
    at_ten = pd.Series(samples.sel(k=10).values)
    return [
        f"At k = 10, samples of 100 test digits score from {at_ten.min():.0f} to "
        f"{at_ten.max():.0f}%, with a standard deviation of {at_ten.std():.1f} points. The mean of "
        f"{repeats} samples still has a standard error of {at_ten.sem():.2f} points.",
        drawn,
    ]

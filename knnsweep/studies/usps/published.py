"""The study's own experiments, and its eleven figures."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import DataRange1d, LinearAxis, Range1d

import knnsweep as ks
from knnsweep.drawing.canvas import COLOURS
from knnsweep.studies.figures import half_curves
from knnsweep.studies.study import Study
from knnsweep.studies.tables import join, percent
from knnsweep.views.pages import Block

Results = dict[str, xr.Dataset]

FORMS: dict[str, dict[str, Any]] = {
    "raw": {},
    "standardised": {"scale": "standard"},
    "reduced": {"pca": 25},
}
RIDGE = 1e-6**2
"""The study stacks λI under its matrix, which penalises by λ²."""


def minkowski(study: Study, usps: ks.Data) -> Results:
    def in_each_form(name: str, **grid: Any) -> xr.Dataset:
        sweeps = {
            form: study.sweep(f"{name}-{form}", usps, **grid, **settings)
            for form, settings in FORMS.items()
        }
        return join("data", sweeps)

    pick = study.pick
    return {
        "pca": study.sweep("pca", usps, k=10, pca=pick(range(1, 257), range(1, 41))),
        "k": in_each_form("k", k=range(1, 101)),
        "size": in_each_form(
            "size",
            k=10,
            train_size=range(500, 7201, pick(100, 1600)),
            repeats=pick(50, 2),
            fit_on="pool",
        ),
        "p": in_each_form("p", k=10, p=pick([*range(1, 31)], [1, 2, 30])),
    }


def similarity(study: Study, usps: ks.Data) -> Results:
    def sweep(name: str, **grid: Any) -> xr.Dataset:
        return study.sweep(name, usps, metric="bilinear", **grid)

    pick = study.pick
    shares = [percentage / 100 for percentage in range(10, 101, pick(5, 45))]
    fractions = {"k": range(1, 11), "train_size": shares, "repeats": pick(20, 2), "fit_on": "pool"}
    pointwise = {"k": range(1, 5), "pairs_per_bin": range(100, 401, pick(100, 300))}
    masked = {"k": 4, "pairs": "random", "ridge": [0, RIDGE, 1e-2, 1, 1e2, 1e4, 1e6]}
    return {
        "unit": sweep("unit", **fractions),
        "unit reduced": sweep("unit-reduced", pca=25, **fractions),
        "random": sweep("random", pairs="random", ridge=0, repeats=pick(5, 2), **pointwise),
        "in order": sweep("in-order", pairs="in_order", ridge=[0, RIDGE], **pointwise),
        "masks": sweep("masks", mask=["pointwise", "neighbor", "full"], k=range(1, 6)),
        "full": sweep("full", mask="full", pairs_per_bin=pick([10, 20, 30, 40], [4, 8]), **masked),
        "neighbor": sweep(
            "neighbor",
            mask="neighbor",
            pairs_per_bin=pick([500, 1000, 1500, 2000], [4, 8]),
            **masked,
        ),
    }


def minkowski_figures(results: Results) -> list[Block]:
    return [
        "Euclidean distance and k = 10 unless swept. Reduced data has 25 principal components. "
        "As in the study, scaling and components are fitted once, on all 7291 training digits.",
        _with_spectrum(results["pca"]),
        half_curves(results["k"], "Figure 2. Neighbours", "k", "data"),
        half_curves(results["size"], "Figure 3. Training rows", "train_size", "data"),
        half_curves(results["p"], "Figure 4. Minkowski power", "p", "data"),
    ]


def similarity_figures(results: Results) -> list[Block]:
    def by_pairs(result: xr.Dataset, title: str) -> Block:
        return half_curves(result, title, "pairs_per_bin", "k")

    in_order, masks = results["in order"], results["masks"]
    return [
        "Rows are ranked by qᵀBx. The study's generalized similarity is the full mask. Its "
        f"λ of 1e-6 is a ridge of {RIDGE:g}, because its code penalises by λ². Ties go to the "
        "nearest, so the curve of k = 2 covers that of k = 1.",
        half_curves(results["unit"], "Figure 5. Pointwise unit weights", "train_size", "k"),
        half_curves(
            results["unit reduced"], "Figure 6. The same on 25 components", "train_size", "k"
        ),
        by_pairs(results["random"], "Figure 7. Pointwise, regressed on random pairs"),
        by_pairs(in_order.sel(ridge=0), "Figure 8. Pointwise, regressed on in-order pairs"),
        by_pairs(in_order.sel(ridge=RIDGE), "Figure 9. The same with the study's ridge"),
        half_curves(masks.sel(mask="full"), "Figure 10. Full mask, unit weights", "k"),
        half_curves(
            masks.sel(mask=["neighbor", "pointwise"]),
            "Figure 11. Neighbor mask, unit weights",
            "k",
            "mask",
        ),
    ]


def regressed_masks(results: Results) -> list[Block]:
    """Section 4.2.4, and the ridge regression that the study could not run."""
    published = [
        ("full", 0, "30%"),
        ("full", RIDGE, "out of memory"),
        ("neighbor", 0, "16%"),
        ("neighbor", RIDGE, "66%"),
    ]
    rows = [
        (mask, f"{ridge:g}", theirs, _by_pair_count(results[mask], ridge))
        for mask, ridge, theirs in published
    ]

    def by_ridge(mask: str) -> Block:
        result = results[mask].drop_sel(ridge=RIDGE)
        return half_curves(result, f"Regressed {mask} mask", "ridge", "pairs_per_bin")

    return [
        "Section 4.2.4 gives three accuracies at k = 4, but not the pair count of each, nor how "
        "the pairs were drawn. These use random pairs. Ridge 0 is the fit of least norm.",
        pd.DataFrame(rows, columns=["mask", "ridge", "published", "ours (pairs_per_bin)"]),
        by_ridge("full"),
        by_ridge("neighbor"),
    ]


def _by_pair_count(result: xr.Dataset, ridge: float) -> str:
    values = percent(result, ridge=ridge).to_series()
    return ", ".join(f"{value:.1f}% ({count})" for count, value in values.items())


def _with_spectrum(result: xr.Dataset) -> Any:
    drawn = half_curves(result, "Figure 1. Principal components", "pca")
    values = np.ravel(result.singular_values)[: result.sizes["pca"]]
    drawn.y_range = DataRange1d(renderers=list(drawn.renderers))
    drawn.extra_y_ranges = {"spectrum": Range1d(0, 1.05 * values[0])}
    drawn.line(result.pca.values, values, y_range_name="spectrum", color=COLOURS[1], line_width=2)
    axis = LinearAxis(
        y_range_name="spectrum",
        axis_label="singular value",
        axis_label_text_color=COLOURS[1],
        axis_label_text_font_style="normal",
        minor_tick_line_color=None,
    )
    drawn.add_layout(axis, "right")
    return drawn

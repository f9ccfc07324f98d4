"""The study's claims, each beside what the sweeps measure."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import linregress

from knnsweep.studies.tables import percent
from knnsweep.studies.usps.published import RIDGE, Results
from knnsweep.views.pages import Block

TEST_ROWS = 2007
LEAST_CORRELATION = 0.9


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    holds: bool


def margin(accuracy: float) -> float:
    """Two standard errors of a test accuracy, in points."""
    return 2 * np.sqrt(accuracy * (100 - accuracy) / TEST_ROWS)


def reaches(claim: str, published: float, ours: xr.DataArray) -> Claim:
    """Holds if ``published`` is within the margin of the range of ``ours``."""
    low, high = float(ours.min()), float(ours.max())
    shown = f"{low:.2f}%" if low == high else f"{low:.2f} to {high:.2f}%"
    holds = low - margin(low) <= published <= high + margin(high)
    return Claim(claim, f"{published:g}%", shown, holds)


def beats(claim: str, published: str, winner: xr.DataArray, loser: xr.DataArray) -> Claim:
    gain = float(winner.mean() - loser.mean())
    return Claim(claim, published, f"{gain:+.2f} points", gain > 0)


def no_change(claim: str, values: list[float]) -> Claim:
    low, high = min(values), max(values)
    return Claim(claim, "no change", f"{low:.2f} to {high:.2f}%", high - low <= margin(low))


def trend(claim: str, x: np.ndarray, lines: xr.DataArray, sign: int) -> Claim:
    """Holds if each form of the data follows a straight line that slopes as ``sign`` says."""
    least = min(sign * linregress(x, line).rvalue for line in lines.transpose("data", ...).values)
    return Claim(claim, "a straight line", f"|r| ≥ {least:.2f}", least >= LEAST_CORRELATION)


def minkowski_claims(results: Results) -> Iterator[Claim]:
    by_k, by_p, by_size, by_width = (percent(results[name]) for name in ("k", "p", "size", "pca"))
    yield reaches("Best Euclidean accuracy over k", 94.52, by_k.sel(data="raw").max())
    yield reaches("The same on 25 components", 94.52, by_k.sel(data="reduced").max())
    yield no_change(
        "25 components lose nothing (k = 10)",
        by_k.sel(k=10, data=["raw", "reduced"]).values.tolist(),
    )
    yield reaches(
        "Mean accuracy from 25 components on", 93.7, by_width.sel(pca=slice(25, None)).mean()
    )
    late = by_k.sel(k=slice(7, None))
    yield trend("Accuracy falls linearly past k = 7", late.k.values, late, -1)
    yield trend(
        "Accuracy grows with log(training rows)", np.log(by_size.train_size.values), by_size, 1
    )
    for form in ("raw", "reduced"):
        yield no_change(f"p does not matter on {form} data", by_p.sel(data=form).values.tolist())
    scaled = by_p.sel(data="standardised")
    yield beats("Standardised, p = 2 beats p = 30", "severely", scaled.sel(p=2), scaled.sel(p=30))


def similarity_claims(results: Results) -> Iterator[Claim]:
    unit, masks, in_order = (percent(results[name]) for name in ("unit", "masks", "in order"))
    yield reaches("Best pointwise unit accuracy", 94.09, unit.max())
    best_k = int(unit.sel(train_size=slice(0.7, None)).mean("train_size").idxmax("k"))
    yield Claim("Best k with 70% of the rows or more", "4", str(best_k), best_k == 4)
    euclidean = percent(results["k"], data="raw")
    yield no_change(
        "Pointwise unit is on a par with Euclidean", [float(unit.max()), float(euclidean.max())]
    )
    yield beats(
        "Pointwise unit is better on raw than on reduced data",
        "reduced is poor",
        unit,
        percent(results["unit reduced"]),
    )
    yield beats(
        "In-order pairs beat random ones",
        "better",
        in_order.sel(ridge=0),
        percent(results["random"]),
    )
    pointwise = masks.sel(mask="pointwise")
    yield beats(
        "Regressed pointwise weights beat unit ones",
        "+0.5 points",
        in_order.sel(ridge=RIDGE),
        pointwise.sel(k=in_order.k),
    )
    yield beats("Pointwise unit beats full unit", "full is poor", pointwise, masks.sel(mask="full"))
    yield beats(
        "Neighbor unit beats pointwise unit", "+1.7 points", masks.sel(mask="neighbor"), pointwise
    )
    yield reaches("Regressed full mask, no ridge", 30, percent(results["full"], ridge=0))
    yield reaches("Regressed neighbor mask, no ridge", 16, percent(results["neighbor"], ridge=0))
    yield reaches(
        "Regressed neighbor mask, with ridge", 66, percent(results["neighbor"], ridge=RIDGE)
    )
    targets = percent(results["pairs"])
    binary, signed = (targets.sel(pair_target=target) for target in ("binary", "signed"))
    yield beats("Targets 0 and 1 beat -1 and 1", "better", binary, signed)


def claims_table(results: Results) -> list[Block]:
    table = pd.DataFrame([*minkowski_claims(results), *similarity_claims(results)])
    return [
        "A published accuracy holds if it is within two standard errors of ours, about one point "
        "at 94%; so does a claim of no change. A comparison holds if the mean difference has the "
        f"published sign, and a trend if its correlation is at least {LEAST_CORRELATION} on each "
        "curve. The study's own sampling error, which is larger than ours, is not allowed for.",
        table.assign(holds=np.where(table.holds, "yes", "no")),
    ]

"""What kNN models look like: decision regions in a plane, and regressions along a curve."""

from typing import Any

import numpy as np
from bokeh.models import Range1d

import knnsweep as ks
from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.studies.figures import HALF
from knnsweep.studies.study import Study
from knnsweep.views.pages import Block

LETTERS = "AILW"
ROWS_PER_LETTER = 12


def decision_regions(study: Study, letter: ks.Data) -> list[Block]:
    X, y = np.asarray(letter.X), np.asarray(letter.y)
    rows = np.concatenate([np.flatnonzero(y == name)[:ROWS_PER_LETTER] for name in LETTERS])
    classes = np.repeat(range(len(LETTERS)), ROWS_PER_LETTER)
    directions = ks.principal_components(X[rows], classes, pca=2, client=study.client)
    points = (X[rows] - X[rows].mean(axis=0)) @ directions
    low, high = points.min(axis=0) - 1, points.max(axis=0) + 1
    side = study.pick(400, 80)
    plane = np.dstack(np.meshgrid(*np.linspace(low, high, side).T)).reshape(-1, 2)

    def draw(metric: str) -> Any:
        _, nearest = ks.neighbors(points, plane, 1, metric=metric, client=study.client)
        drawn = canvas(f"1-NN, {metric}", "component 1", "component 2", width=HALF, height=480)
        drawn.update(x_range=Range1d(low[0], high[0]), y_range=Range1d(low[1], high[1]))
        regions = classes[nearest].reshape(side, side).astype(np.uint8)
        palette = COLOURS[: len(LETTERS)]
        drawn.image([regions], *low, *(high - low), palette=palette, global_alpha=0.35)
        drawn.text(*points.T, text=y[rows].tolist(), anchor="center", text_font_size="13px")
        return drawn

    return [
        f"The first {ROWS_PER_LETTER} rows of each of {len(LETTERS)} letters, in their two "
        "principal components. Each point of the plane has the colour of its nearest letter.",
        draw("euclidean"),
        draw("manhattan"),
    ]


def _curve(x: np.ndarray) -> np.ndarray:
    return np.sin(x) + x / 4


def regressions(study: Study) -> list[Block]:
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 10, 50))
    y = _curve(x) + random.normal(0, 0.25, len(x))
    line = np.linspace(0, 10, 500)
    kernel = {"regressor": "linear", "weights": "gaussian", "k": "all"}
    widths = np.geomspace(0.1, 4, 17).round(2)
    tuning = study.sweep("bandwidth", x[:, None], y, bandwidth=widths, cv="loo", **kernel)
    narrow, best, wide = widths[0], ks.best(tuning)["bandwidth"], widths[-1]
    methods: dict[str, tuple[str, dict[str, Any]]] = {
        "interpolate": ("Interpolation", {"regressor": "interpolate", "k": 2}),
        "mean": ("Mean of 5 neighbours", {"k": 5}),
        "linear": ("Line through 9 neighbours", {"regressor": "linear", "k": 9}),
        "tuned": (f"Locally weighted, bandwidth {best:g}", {"bandwidth": best, **kernel}),
        "narrow": (f"Too narrow: bandwidth {narrow:g}", {"bandwidth": narrow, **kernel}),
        "wide": (f"Too wide: bandwidth {wide:g}", {"bandwidth": wide, **kernel}),
    }

    def draw(name: str, title: str, settings: dict[str, Any]) -> Any:
        test = line[:, None], _curve(line)
        fit = study.sweep(f"curve-{name}", x[:, None], y, test=test, keep="predictions", **settings)
        error = f"RMSE from the true curve {float(fit.rmse):.2f}"
        drawn = canvas(title, "x", "y", error, width=368, height=300, y_range=(-0.8, 3.8))
        drawn.line(line, _curve(line), color=COLOURS[-1], line_dash="dashed")
        drawn.scatter(x, y, color="black", size=4, alpha=0.6)
        drawn.line(line, np.ravel(fit.predictions), color=COLOURS[0], line_width=2)
        return drawn

    return [
        f"{len(x)} noisy points from the dashed curve, sin x + x/4. Locally weighted regression "
        f"uses a Gaussian kernel on every point; leave-one-out chose the bandwidth {best:g}.",
        *(draw(name, *method) for name, method in methods.items()),
    ]

"""The curse of dimensionality: what more features cost in accuracy, and in time."""

import numpy as np
import xarray as xr

import knnsweep as ks
from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.drawing.scales import scale_of
from knnsweep.studies.figures import HALF, half_curves
from knnsweep.studies.study import Study
from knnsweep.studies.tables import join, percent, percent_table
from knnsweep.views.pages import Block

TRAINING_ROWS = 16_000
SELECTORS = ["f_score", "mutual_info", "relief"]
SEARCHES = ["kdtree", "brute", "exact"]


def noise_features(study: Study, letter: ks.Data) -> list[Block]:
    X, y = np.asarray(letter.X), np.asarray(letter.y)

    def with_noise(count: int) -> xr.Dataset:
        noisy = np.hstack([X, np.random.default_rng(count).normal(size=(len(X), count))])
        data = noisy[:TRAINING_ROWS], y[:TRAINING_ROWS]
        test = noisy[TRAINING_ROWS:], y[TRAINING_ROWS:]
        grid = {"k": 1, "scale": "standard", "n_features": [X.shape[1], None], "select": SELECTORS}
        result = study.sweep(f"noise-{count}", *data, test=test, **grid)
        kept = {name: result.sel(n_features=X.shape[1], select=name) for name in SELECTORS}
        return join("select", {"none": result.isel(n_features=-1, select=0), **kept})

    counts = study.pick([0, 1, 2, 4, 8, 16, 32, 64, 128, 256], [0, 16])
    result = join("noise features", {count: with_noise(count) for count in counts})
    return [
        f"1-NN on standardised Letter features and Gaussian noise, trained on {TRAINING_ROWS:,} "
        f"rows and tested on the rest. Selection keeps {X.shape[1]} features.",
        percent_table(percent(result), "select"),
        half_curves(result, "Accuracy as noise features are added", "noise features", "select"),
    ]


def tree_against_scan(study: Study) -> list[Block]:
    n_rows, n_queries = study.pick((100_000, 1000), (5000, 200))
    widths = np.array(study.pick([2, 3, 4, 6, 8, 10, 12, 14, 16, 20, 24], [2, 16]))

    def seconds(name: str, width: int) -> np.ndarray:
        X = np.random.default_rng(width).random((n_rows + n_queries, width))
        y = X[:, 0] > 0.5
        test = X[n_rows:], y[n_rows:]
        result = study.sweep(name, X[:n_rows], y[:n_rows], test=test, k=10, search=SEARCHES)
        return result.seconds.values

    seconds("tree-warm-up", 2)  # Loading the kernels would count against the first width.
    by_width = [seconds(f"tree-{width}", width) for width in widths]
    times = dict(zip(SEARCHES, np.transpose(by_width), strict=True))
    scale = scale_of("features", widths)
    drawn = canvas(
        "Search time", scale, "seconds, summed over tasks", width=HALF, y_axis_type="log"
    )
    for (name, line), colour in zip(times.items(), COLOURS, strict=False):
        drawn.line(widths, line, color=colour, line_width=2, legend_label=name)
        drawn.scatter(widths, line, color=colour, size=6, legend_label=name)
    drawn.add_layout(drawn.legend[0], "right")
    wins = widths[times["kdtree"] < times["brute"]]
    verdict = f"up to {wins.max()} features" if len(wins) else "at none of these widths"
    return [
        f"Ten neighbours of {n_queries:,} queries among {n_rows:,} uniform rows. Built and "
        f"searched, the k-d tree beat the plain scan {verdict} in this run. The lecture's rule, "
        f"that d features need 2ᵈ rows, allows {int(np.log2(n_rows))}. Exact is the "
        "default, which picks a way for itself.",
        drawn,
    ]

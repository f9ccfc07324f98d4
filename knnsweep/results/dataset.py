"""From a grid's measures to the labelled result."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from knnsweep.axes.scores import SCORES
from knnsweep.axes.values import NO_LIMIT
from knnsweep.results.grid_totals import BEFORE_PCA, GridTotals, spectrum_key
from knnsweep.results.layout import Layout, holdout_table
from knnsweep.results.measures import Measures
from knnsweep.results.predictions import class_labels, prediction_variables
from knnsweep.results.provenance import FORMAT_VERSION, Provenance
from knnsweep.version import __version__

STATUSES = np.array(["done", "missing", "impossible"], dtype=object)
_IMPOSSIBLE = 2

# Sums of floats depend on how the work was cut, which must not decide between equal scores.
_EQUAL_SCORES = 1e-12

Variables = dict[str, xr.Variable]


def build_dataset(measures: Measures, provenance: Provenance) -> xr.Dataset:
    """The result that ``docs/results.md`` describes."""
    cells, scores = measures.cells, measures.scores()
    folds, tests = holdout_table(cells, "fold", "loo"), holdout_table(cells, "test")
    inner = holdout_table(cells, "inner")
    main, *beside = [Layout(cells, table[..., 0]) for table in (folds, tests) if table is not None]

    variables = _scored(main, measures, scores, provenance, "")
    # A cell is not done until its test scores and its inner ones are.
    pending = measures.pending.copy()
    for test in beside:
        variables |= _scored(test, measures, scores, provenance, "test_")
        pending[:, main.table] |= measures.pending[:, test.table]
    if inner is not None:
        variables |= _nested(main, inner, scores, measures.pending)
        pending[:, main.table] |= measures.pending[:, inner].any(axis=3)
    variables["status"] = main.spread(STATUSES[np.where(measures.possible, pending, _IMPOSSIBLE)])
    variables |= _diagnostics(main, measures)
    # A variable named after its dimension becomes a coordinate, and faster than through `coords`.
    variables |= {dim: xr.Variable(dim, labels) for dim, labels in _labels(main).items()}
    grid = cells.grid
    fixed = {name: np.array(grid.given[name][0]) for name in grid.given if name not in grid.dims}
    return xr.Dataset(variables, fixed, _attributes(main, provenance, measures.totals))


def _scored(
    layout: Layout,
    measures: Measures,
    scores: dict[str, np.ndarray],
    provenance: Provenance,
    prefix: str,
) -> Variables:
    """What one kind of holdout gives: its scores, and what was kept beside them."""
    cells, keep = layout.cells, layout.cells.problem.options.keep
    if layout.first.kind != "fold":
        scores = scores | measures.errors()
    variables = {prefix + name: layout.spread(values) for name, values in scores.items()}
    n_queries = np.array([holdout.n_queries for holdout in cells.holdouts])
    variables[f"{prefix}n_test"] = layout.per_holdout(n_queries[layout.table])
    if "confusion" in keep:
        variables[f"{prefix}confusion"] = layout.spread(measures.confusion(), "true", "predicted")
    if "predictions" in keep:
        variables |= prediction_variables(layout, measures, provenance, prefix)
    return variables


def _nested(
    layout: Layout, inner: np.ndarray, scores: Mapping[str, np.ndarray], pending: np.ndarray
) -> Variables:
    """Means over inner folds, and the outer scores of the cells that they choose."""
    variables = {}
    for name, values in scores.items():
        means = np.full_like(values, np.nan)
        means[:, layout.table] = values[:, inner].mean(axis=3)
        variables[f"inner_{name}"] = layout.spread(means)

    first = next(iter(scores))
    merit = layout.flatten(variables[f"inner_{first}"])
    merit = np.where(np.isnan(merit), -np.inf, merit if SCORES[first].greater_is_better else -merit)
    top = merit.max(axis=0)
    winners = np.argmax(merit >= top - _EQUAL_SCORES * np.abs(top), axis=0)
    decided = np.isfinite(top) & ~np.ravel(pending[:, inner].any(axis=(0, 3, 4, 5)))
    for name, values in scores.items():
        outer = layout.flatten(layout.spread(values))[winners, np.arange(len(winners))]
        variables[f"nested_{name}"] = layout.per_holdout(np.where(decided, outer, np.nan))
    return variables


def _diagnostics(layout: Layout, measures: Measures) -> Variables:
    cells = layout.cells
    variables = {
        "n_train": layout.per_search(cells.n_train, ("train_size", "per_class")),
        "distance_ties": layout.spread(measures.share("distance_ties")),
        "seconds": layout.per_search(measures.seconds(), cells.recipe_dims),
    }
    if cells.problem.task == "classification":
        variables["vote_ties"] = layout.spread(measures.share("vote_ties"))
    if "lsh" in cells.grid.values("search"):
        hashed = np.reshape([recipe["search"] == "lsh" for recipe in cells.recipes], (-1, 1, 1, 1))
        exact = np.where(measures.counted, 1.0, np.nan)
        variables["recall"] = layout.spread(np.where(hashed, measures.share("recall"), exact))
    if measures.totals.spectra:
        variables |= _singular_values(layout, measures.totals.spectra)
    return variables


def _singular_values(layout: Layout, spectra: Mapping[str, np.ndarray]) -> Variables:
    cells = layout.cells
    widths = [float(width) for width in cells.grid.values("pca")]
    limited = [width for width in widths if width != NO_LIMIT]
    if not limited:
        return {}
    n_components = int(min(max(limited), cells.problem.n_features))
    # Every width of a fit shares its values, so any search with a PCA stands for the others.
    recipes = layout.recipe
    if "pca" in layout.dims:
        recipes = recipes.take([widths.index(limited[0])], axis=layout.dims.index("pca"))
    kept, first = layout.only(BEFORE_PCA)
    numbers = np.asarray(recipes[first] * len(cells.holdouts) + layout.holdout[first])
    values = np.full((*numbers.shape, n_components), np.nan)
    for place, search in np.ndenumerate(numbers):
        key = spectrum_key(cells, int(search))
        if key and key in spectra:
            found = spectra[key][:n_components]
            values[place][: len(found)] = found
    return {
        "singular_values": xr.Variable((*kept, "component"), values),
        "component": xr.Variable("component", np.arange(1, n_components + 1)),
    }


def _labels(layout: Layout) -> dict[str, np.ndarray]:
    """Along the swept axes, the repeats, the folds and the classes."""
    grid, problem = layout.cells.grid, layout.cells.problem
    labels = {name: np.array(grid.given[name]) for name in grid.dims}
    labels |= {name: np.arange(layout.sizes[name]) for name in layout.holdout_dims}
    if problem.fold_names and "fold" in labels:
        labels["fold"] = np.array(problem.fold_names)
    if "confusion" in problem.options.keep:
        labels |= dict.fromkeys(("true", "predicted"), class_labels(problem))
    return labels


def _attributes(layout: Layout, provenance: Provenance, totals: GridTotals) -> dict[str, Any]:
    cells, options = layout.cells, layout.cells.problem.options
    kind = layout.first.kind
    return {
        "format_version": FORMAT_VERSION,
        "knnsweep_version": __version__,
        "fingerprint": provenance.fingerprint,
        "splits": provenance.splits,
        "seed": options.seed,
        "task": cells.problem.task,
        "scores": list(options.scores),
        "evaluation": "cv" if kind == "fold" else kind,
        "axes": sorted(cells.grid.given),
        "notes": list(provenance.notes),
        "impossible": [*cells.reasons, *sorted(set(totals.failures.values()))],
        "settings": json.dumps(provenance.settings),
        "source": json.dumps(provenance.source),
        "encoding": json.dumps(provenance.encoding),
    }

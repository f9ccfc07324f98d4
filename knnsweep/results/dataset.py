"""From a tally to the labelled result."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from knnsweep.axes.scores import SCORES, Sums
from knnsweep.axes.values import NO_LIMIT
from knnsweep.planning.cells import Cells
from knnsweep.results.layout import Layout, holdout_table
from knnsweep.results.predictions import class_labels, prediction_variables
from knnsweep.results.provenance import FORMAT_VERSION, Provenance
from knnsweep.results.tally import BEFORE_PCA, Tally, spectrum_key
from knnsweep.version import __version__

STATUSES = np.array(["done", "missing", "impossible"], dtype=object)

# Sums of floats depend on how the work was cut, which must not decide between equal scores.
_EQUAL_SCORES = 1e-12

Variables = dict[str, xr.Variable]


class _Measures:
    """A tally's quantities as (recipes, holdouts, ballots, ks, ...), NaN where not known."""

    def __init__(self, cells: Cells, tally: Tally, known: Mapping[str, np.ndarray]) -> None:
        self.cells, self.tally, self.known = cells, tally, known
        failed = np.zeros((tally.n_searches, 1, 1), dtype=bool)
        failed[list(tally.failures)] = True
        self.possible = cells.possible & ~self.unfold(failed)

    def unfold(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(*self.cells.shape[:2], *values.shape[1:])

    def usable(self, *statistics: str) -> np.ndarray:
        usable = self.possible
        for name in ("n_test", *statistics):
            usable = usable & self.unfold(self.known[name])
        return usable

    def score(self, name: str) -> np.ndarray:
        return self._derived(name, SCORES[name].finish)

    def errors(self) -> dict[str, np.ndarray]:
        """The standard errors over the queries, for the scores that need more than ``n_test``."""
        formulas = {name: SCORES[name].error for name in self.cells.problem.options.scores}
        return {f"{name}_se": self._derived(name, it) for name, it in formulas.items() if it}

    def _derived(self, name: str, formula: Callable[[Sums], Any]) -> np.ndarray:
        usable = self.usable(*SCORES[name].statistics)
        if not usable.any():
            return np.full(usable.shape, np.nan)
        with np.errstate(all="ignore"):
            return np.where(usable, self.unfold(formula(self.tally.sums)), np.nan)

    def share(self, name: str) -> np.ndarray:
        """A statistic's mean over the queries."""
        if name not in self.tally.sums:
            return np.full(self.possible.shape, np.nan)
        with np.errstate(all="ignore"):
            shares = self.tally.sums[name] / self.tally.sums["n_test"]
        return np.where(self.usable(), self.unfold(shares), np.nan)

    def confusion(self) -> np.ndarray:
        n_classes = len(self.cells.problem.classes)
        counts = self.unfold(self.tally.room("confusion", (1, 1, n_classes, n_classes)))
        return np.where(self.usable("confusion")[..., None, None], counts, np.nan)

    def seconds(self) -> np.ndarray:
        spent = self.unfold(self.tally.room("seconds", (1, 1)))[:, :, 0, 0]
        return np.where(self.usable().any(axis=(2, 3)), spent, np.nan)


def build_dataset(
    cells: Cells,
    provenance: Provenance,
    tally: Tally,
    known: Mapping[str, np.ndarray],
    done: np.ndarray,
) -> xr.Dataset:
    """The result that ``docs/results.md`` describes.

    ``known`` says where each wanted statistic may be shown, and ``done`` where nothing is left to
    count. All broadcast to (searches, ballots, ks).
    """
    measures, options = _Measures(cells, tally, known), cells.problem.options
    folds, tests = holdout_table(cells, "fold", "loo"), holdout_table(cells, "test")
    inner = holdout_table(cells, "inner")
    layouts = [Layout(cells, table[..., 0]) for table in (folds, tests) if table is not None]
    main = layouts[0]

    scores = {name: measures.score(name) for name in options.scores}
    n_queries = np.array([holdout.n_queries for holdout in cells.holdouts])
    variables: Variables = {}
    for prefix, layout in zip(("", "test_"), layouts, strict=False):
        has_folds = cells.holdouts[layout.table[0, 0]].kind == "fold"
        shown = scores if has_folds else scores | measures.errors()
        variables |= {prefix + name: layout.spread(values) for name, values in shown.items()}
        variables[f"{prefix}n_test"] = layout.per_holdout(n_queries[layout.table])
        if "confusion" in options.keep:
            counts = measures.confusion()
            variables[f"{prefix}confusion"] = layout.spread(counts, "true", "predicted")
        if "predictions" in options.keep:
            usable = measures.usable("predictions")
            variables |= prediction_variables(layout, provenance, tally, usable, prefix)

    pending = measures.possible & ~measures.unfold(done)
    if inner is not None:
        variables |= _nested(main, inner, scores, pending)
        pending[:, main.table] |= pending[:, inner].any(axis=3)
    if len(layouts) > 1:
        pending[:, main.table] |= pending[:, layouts[1].table]
    variables["status"] = main.spread(STATUSES[np.where(measures.possible, pending, 2)])
    variables |= _diagnostics(main, measures)
    return xr.Dataset(variables, _coordinates(main), _attributes(main, provenance, tally))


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


def _diagnostics(layout: Layout, measures: _Measures) -> Variables:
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
        exact = np.where(measures.usable(), 1.0, np.nan)
        variables["recall"] = layout.spread(np.where(hashed, measures.share("recall"), exact))
    if measures.tally.spectra:
        variables |= _singular_values(layout, measures.tally.spectra)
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
        found = spectra.get(spectrum_key(cells, int(search)) or "", np.empty(0))[:n_components]
        values[place][: len(found)] = found
    return {
        "singular_values": xr.Variable((*kept, "component"), values),
        "component": xr.Variable("component", np.arange(1, n_components + 1)),
    }


def _coordinates(layout: Layout) -> dict[str, Any]:
    grid, problem = layout.cells.grid, layout.cells.problem
    coordinates: dict[str, Any] = {
        name: np.array(values if name in grid.dims else values[0])
        for name, values in grid.given.items()
    }
    coordinates |= {name: np.arange(layout.sizes[name]) for name in layout.holdout_dims}
    if problem.fold_names and "fold" in coordinates:
        coordinates["fold"] = np.array(problem.fold_names)
    if "confusion" in problem.options.keep:
        coordinates |= dict.fromkeys(("true", "predicted"), class_labels(problem))
    return coordinates


def _attributes(layout: Layout, provenance: Provenance, tally: Tally) -> dict[str, Any]:
    cells, options = layout.cells, layout.cells.problem.options
    kind = cells.holdouts[layout.table[0, 0]].kind
    return {
        "format_version": FORMAT_VERSION,
        "knnsweep_version": __version__,
        "fingerprint": provenance.fingerprint,
        "splits": provenance.splits,
        "seed": options.seed,
        "task": cells.problem.task,
        "scores": list(options.scores),
        "evaluation": "cv" if kind == "fold" else kind,
        "notes": list(provenance.notes),
        "impossible": [*cells.reasons, *sorted(set(tally.failures.values()))],
        "settings": json.dumps(provenance.settings),
        "source": json.dumps(provenance.source),
        "encoding": json.dumps(provenance.encoding),
    }

"""The variables that ``keep="predictions"`` adds to a result."""

import numpy as np
import xarray as xr

from knnsweep.planning.problem import Problem
from knnsweep.results.layout import Layout, plain_variable
from knnsweep.results.measures import Measures
from knnsweep.results.provenance import Provenance


def prediction_variables(
    layout: Layout, measures: Measures, provenance: Provenance, prefix: str
) -> dict[str, xr.Variable]:
    """``predictions``, ``truth`` and the coordinate ``row``, each named after ``prefix``."""
    problem = layout.cells.problem
    n_rows = problem.n_rows(layout.first)
    side = "test" if layout.first.kind == "test" else "train"
    row = f"{prefix}row"
    dims, shape = ((row, "target"), (n_rows, -1)) if problem.n_targets > 1 else ((row,), (n_rows,))

    # Folds that share no query share one vector of rows.
    groups = layout.table if problem.folds_partition else layout.table.reshape(-1, 1)
    group_of = np.full(len(problem.holdouts), -1)
    group_of[groups] = np.arange(len(groups))[:, None]
    if problem.folds_partition:
        layout = Layout(layout.cells, layout.table[:, :1])
    values = _by_group(measures, group_of, n_rows)
    values = values[layout.recipe, group_of[layout.holdout], layout.ballot, layout.k]
    predictions = _labelled(values.reshape(*layout.shape, *shape), problem)
    variables = {
        f"{prefix}predictions": plain_variable((*layout.dims, *dims), predictions),
        row: xr.Variable(row, provenance.rows.get(side, np.arange(n_rows))),
    }
    if side in provenance.truth:
        truth = _labelled(provenance.truth[side].reshape(shape), problem)
        variables[f"{prefix}truth"] = xr.Variable(dims, truth)
    return variables


def class_labels(problem: Problem) -> np.ndarray:
    labels = np.array(problem.classes)
    # Objects cost a pointer each, where fixed-width text costs the longest label.
    return labels.astype(object) if labels.dtype.kind == "U" else labels


def _by_group(measures: Measures, group_of: np.ndarray, n_rows: int) -> np.ndarray:
    """(recipes, groups, ballots, ks, rows, targets), without the holdouts whose group is -1."""
    n_recipes, n_holdouts, n_ballots, n_ks = measures.cells.shape
    n_groups, n_targets = group_of.max() + 1, max(1, measures.cells.problem.n_targets)
    values = np.full((n_recipes, n_groups, n_ballots, n_ks, n_rows, n_targets), np.nan)
    usable = measures.usable("predictions")
    for search in measures.totals.predictions:
        recipe, holdout = divmod(search, n_holdouts)
        if group_of[holdout] >= 0:
            rows, predicted = measures.totals.predicted(search)
            masked = np.where(usable[recipe, holdout, :, :, None, None], predicted, np.nan)
            values[recipe, group_of[holdout]][:, :, rows] = masked
    return values


def _labelled(values: np.ndarray, problem: Problem) -> np.ndarray:
    """Class numbers as their labels. A gap is NaN among numbers and "" among text."""
    if not problem.classes:
        return values
    labels, gaps = class_labels(problem), np.isnan(values)
    if gaps.any():
        labels = np.append(labels, "" if labels.dtype == object else np.nan)
    return labels[np.where(gaps, -1, values).astype(np.intp)]

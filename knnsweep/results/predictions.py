"""The variables that ``keep="predictions"`` adds to a result."""

import numpy as np
import xarray as xr

from knnsweep.planning.problem import Problem
from knnsweep.results.layout import Layout, plain_variable
from knnsweep.results.provenance import Provenance
from knnsweep.results.tally import Tally


def prediction_variables(
    layout: Layout, provenance: Provenance, tally: Tally, usable: np.ndarray, prefix: str
) -> dict[str, xr.Variable]:
    """``predictions``, ``truth`` and the coordinate ``row``, each named after ``prefix``."""
    cells, problem = layout.cells, layout.cells.problem
    first = cells.holdouts[layout.table[0, 0]]
    n_rows, side = problem.n_rows(first), "test" if first.kind == "test" else "train"
    n_recipes, n_holdouts, n_ballots, n_ks = cells.shape
    n_targets = max(1, problem.n_targets)

    # Folds that share no query share one vector of rows.
    groups = layout.table if problem.folds_partition else layout.table.reshape(-1, 1)
    values = np.full((n_recipes, len(groups), n_ballots, n_ks, n_rows, n_targets), np.nan)
    group_of = np.full(n_holdouts, -1)
    group_of[groups] = np.arange(len(groups))[:, None]
    for search in tally.predictions:
        recipe, holdout = divmod(search, n_holdouts)
        if group_of[holdout] >= 0:
            rows, predicted = tally.predicted(search)
            masked = np.where(usable[recipe, holdout, :, :, None, None], predicted, np.nan)
            values[recipe, group_of[holdout]][:, :, rows] = masked

    if problem.folds_partition:
        layout = Layout(cells, layout.table[:, :1])
    values = values[layout.recipe, group_of[layout.holdout], layout.ballot, layout.k]
    row = f"{prefix}row"
    dims, shape = ((row, "target"), (n_rows, -1)) if n_targets > 1 else ((row,), (n_rows,))
    variables = {
        f"{prefix}predictions": plain_variable(
            (*layout.dims, *dims), _labelled(values.reshape(*layout.shape, *shape), problem)
        ),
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


def _labelled(values: np.ndarray, problem: Problem) -> np.ndarray:
    """Class numbers as their labels. A gap is NaN among numbers and "" among text."""
    if not problem.classes:
        return values
    labels, gaps = class_labels(problem), np.isnan(values)
    if gaps.any():
        labels = np.append(labels, "" if labels.dtype == object else np.nan)
    return labels[np.where(gaps, -1, values).astype(np.intp)]

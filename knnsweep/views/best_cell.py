"""A report's section on the best cell: its mistakes, its ties and its spectrum."""

from collections.abc import Iterator
from contextlib import suppress

import xarray as xr

from knnsweep.analysis.picking import at_winner
from knnsweep.analysis.predictions import with_predictions
from knnsweep.analysis.settings import recorded_source
from knnsweep.errors import KnnsweepError
from knnsweep.results.standings import Standings
from knnsweep.views.confusion import confusion_of_counts, confusion_of_predictions
from knnsweep.views.diagnostics import residual_plot, spectrum_plot
from knnsweep.views.pages import Block

_MOST_RERUN_PAIRS, _MOST_RERUN_SECONDS = 1e9, 30
_TIES = {"vote_ties": "The vote was tied", "distance_ties": "The k-th neighbour was tied"}


def best_cell_section(standings: Standings) -> Iterator[Block]:
    cell = at_winner(standings)
    yield _mistakes(standings, cell)
    for name, cause in _TIES.items():
        if name in cell and (share := float(cell[name].mean())) > 0:
            yield f"{cause} in {share:.2%} of its predictions."
    if "singular_values" in cell and cell["singular_values"].notnull().any():
        yield spectrum_plot(cell["singular_values"])


def _mistakes(standings: Standings, cell: xr.Dataset) -> Block:
    """On the rows that ranked the cells: those of the folds, or else the test rows."""
    prefix = "test_" if standings.score.startswith("test_") else ""
    repeats = cell.sizes.get("repeat", 1)
    title = "Confusion matrix" + (f", summed over {repeats} repeats" if repeats > 1 else "")
    if f"{prefix}confusion" in cell:
        return confusion_of_counts(cell[f"{prefix}confusion"], title)
    if f"{prefix}predictions" not in cell and _is_small_and_local(cell):
        # The data may have moved or changed since the sweep, and the report must not need it.
        with suppress(KnnsweepError):
            score = prefix + standings.kind.name
            cell = with_predictions(cell, score, most_seconds=_MOST_RERUN_SECONDS)
    classifying = standings.kind.task == "classification"
    if f"{prefix}predictions" not in cell:
        kept = "confusion" if classifying else "predictions"
        return f"Sweep with keep='{kept}' (--keep {kept}) to see its mistakes here."
    predictions, truth = cell[f"{prefix}predictions"], cell[f"{prefix}truth"]
    if classifying:
        return confusion_of_predictions(predictions, truth, title)
    return residual_plot(predictions, truth)


def _is_small_and_local(cell: xr.Dataset) -> bool:
    source = recorded_source(cell)
    if not source or "://" in str(source) or not {"n_test", "n_train"} <= set(cell):
        return False
    pairs = (cell["n_test"].astype(float) * cell["n_train"]).sum()
    return bool(pairs <= _MOST_RERUN_PAIRS)

"""What a reader of the scores should know about the data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from knnsweep.api.evaluation import Evaluation
from knnsweep.api.inspecting import Inspected
from knnsweep.api.numbering import count_classes
from knnsweep.api.targets import Targets
from knnsweep.axes.grid import Grid
from knnsweep.datasets.data import Data
from knnsweep.datasets.wording import quoted
from knnsweep.engine.scan import Scan

_DOMINANT_SHARE = 0.9
_MOST_ROWS_COMPARED = 20_000


def notes_on(
    data: Data, sets: dict[str, Inspected], evaluation: Evaluation, grid: Grid
) -> tuple[str, ...]:
    scans = {name: own.scan for name, own in sets.items()}
    has_folds = evaluation.problem.options.cv is not None
    notes = [*data.notes, *_gap_notes(sets), *_class_notes(evaluation.targets)]
    notes += _duplicate_notes(scans["train"], scans.get("test"), has_folds)
    if grid.values("scale") == ("none",):
        notes += _dominance_notes(scans["train"], data.feature_names)
    return tuple(notes)


def _gap_notes(sets: dict[str, Inspected]) -> list[str]:
    return [
        f"{len(own.scan.gap_rows):,} {'training' if name == 'train' else name} rows have a gap, "
        + ("filled with each cell's training mean." if own.kept is None else "and were dropped.")
        for name, own in sets.items()
        if len(own.scan.gap_rows)
    ]


def _duplicate_notes(train: Scan, test: Scan | None, has_folds: bool) -> list[str]:
    notes = []
    if test is not None and len(test.hashes) and len(train.hashes):
        step = -(-len(test.hashes) // _MOST_ROWS_COMPARED)
        if count := _count_among(test.hashes[::step], train.hashes):
            notes.append(
                f"{'About ' * (step > 1)}{count * step:,} of {len(test.hashes):,} test rows "
                "duplicate a training row. They flatter small k: remove them for an honest score."
            )
    if has_folds and (count := len(train.hashes) - len(pd.unique(train.hashes))):
        notes.append(
            f"{count:,} of {len(train.hashes):,} training rows duplicate an earlier row. "
            "Copies on both sides of a fold flatter small k."
        )
    return notes


def _count_among(few: np.ndarray, many: np.ndarray) -> int:
    """Hashes are uniform, so a table of their low bits rules out most of ``many`` at once."""
    table = np.zeros(1 << (32 * len(few)).bit_length(), bool)
    table[few.view(np.int64) & len(table) - 1] = True
    suspects = many[table.take(many.view(np.int64) & len(table) - 1)]
    return int(pd.Index(few).isin(suspects).sum())


def _dominance_notes(train: Scan, columns: Sequence[str] | None) -> list[str]:
    """A feature's share of the variance is its share of the mean squared distance."""
    frame = train.sample
    if frame.shape[1] < 2:
        return []
    if train.first_gap:
        counts = np.maximum((frame == frame).sum(axis=0), 1)
        centred = np.nan_to_num(frame - np.nansum(frame, axis=0) / counts)
    else:
        centred = frame - frame.mean(axis=0)
    centred /= max(centred.max(), -centred.min()) or 1.0
    variances = np.einsum("ij,ij->j", centred, centred)
    column = int(variances.argmax())
    if variances[column] <= _DOMINANT_SHARE * variances.sum():
        return []
    name = repr(columns[column]) if columns else column
    share = min(variances[column] / variances.sum(), 0.99)
    return [
        f"Unscaled, feature {name} dominates the distance, with about {share:.0%} of the variance. "
        "Sweep scale=['none', 'standard'] to see what the other features add."
    ]


def _class_notes(targets: Targets) -> list[str]:
    """Labels that fix part of the score before any search."""
    if not targets.classes:
        return []
    trained = targets.counts > 0
    notes = []
    if trained.sum() == 1:
        notes.append("The training rows hold one class, so every cell predicts it.")
    if targets.test is not None and not trained.all():
        count = count_classes(targets.test, len(trained))[~trained].sum()
        notes.append(
            f"{count:,} of {len(targets.test):,} test rows have a class that no training row has, "
            f"such as {quoted(targets.classes[int(trained.argmin())])}, and count as wrong."
        )
    return notes

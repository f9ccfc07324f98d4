"""Jobs whose answers are a hash of each cell's settings, so any misplaced number shows."""

import zlib

import numpy as np

from knnsweep.axes.grid import read_grid
from knnsweep.axes.options import Options
from knnsweep.method.splits import Holdout
from knnsweep.method.totals import Totals, query_range
from knnsweep.planning.cells import Cells
from knnsweep.planning.problem import Problem
from knnsweep.results.ledger import Ledger
from knnsweep.results.provenance import Provenance

N_TRAIN, N_TEST, CLASSES = 24, 10, ("ant", "bee", "cat")
TRUTH = {"train": np.arange(N_TRAIN) // 2 % 3, "test": np.arange(N_TEST) % 3}


def problem(cv=None, test=False, repeats=1, inner_cv=None, seed=0, keep=(), scores=("accuracy",)):
    holdouts = []
    for repeat in range(repeats):
        for fold in range(cv or 0):
            pool = N_TRAIN - N_TRAIN // cv
            holdouts.append(Holdout("fold", repeat, fold, 0, N_TRAIN // cv, pool))
            for inner in range(inner_cv or 0):
                n = pool // inner_cv
                holdouts.append(Holdout("inner", repeat, fold, inner, n, pool - n))
        if test or not cv:
            holdouts.append(Holdout("test", repeat, 0, 0, N_TEST, N_TRAIN))
    options = Options(
        cv,
        inner_cv,
        repeats,
        seed,
        missing="error",
        task="classification",
        scores=scores,
        keep=keep,
    )
    return Problem(options, N_TRAIN, N_TEST, 6, CLASSES, 1, tuple(holdouts), len(CLASSES))


def sweep_of(evaluation=None, fingerprint="data", splits="splits", **axes):
    """The arguments of a ``Ledger``."""
    cells = Cells(read_grid({"k": [1, 2, 3]} | axes), problem(**evaluation or {}))
    truth = TRUTH if "predictions" in cells.problem.options.keep else {}
    return cells, Provenance(fingerprint, splits, truth=truth)


def queries(cells, holdout):
    if holdout.kind == "test":
        return np.arange(N_TEST)
    rows, options = np.arange(N_TRAIN), cells.problem.options
    inside = rows % options.cv == holdout.fold
    return (
        rows[inside] if holdout.kind == "fold" else rows[~inside][holdout.inner :: options.inner_cv]
    )


def answers(recipe, holdout, ballot, k):
    text = repr((sorted(recipe.items()), holdout, sorted(ballot.items()), float(k)))
    return np.random.default_rng(zlib.crc32(text.encode())).integers(3, size=N_TRAIN)


def job(cells, search, level=0, index=0):
    recipe, holdout = divmod(int(search), len(cells.holdouts))
    recipe, holdout = cells.recipes[recipe], cells.holdouts[holdout]
    start, stop = query_range(cells.problem.n_rows(holdout), level, index)
    rows = np.intersect1d(queries(cells, holdout), np.arange(start, stop))
    truth = TRUTH["test" if holdout.kind == "test" else "train"][rows]
    said = np.array(
        [[answers(recipe, holdout, b, k)[rows] for k in cells.ks] for b in cells.ballots]
    )
    sums = {
        "n_test": np.full((1, 1, 1), len(rows)),
        "seconds": np.full((1, 1, 1), len(rows) / 4),
        "hits": (said == truth).sum(-1)[None],
        "vote_ties": (said == 0).sum(-1)[None],
        "distance_ties": np.array([[[np.sum(rows < k) for k in cells.ks]]]),
    }
    totals = Totals(np.array([search]), level, index, sums)
    if "balanced_accuracy" in cells.problem.options.scores:
        sums["class_rows"] = np.eye(3)[truth].sum(0)[None, None, None]
        sums["class_hits"] = ((said == truth) @ np.eye(3)[truth])[None]
    if "confusion" in cells.problem.options.keep:
        sums["confusion"] = np.einsum("qt,bkqp->bktp", np.eye(3)[truth], np.eye(3)[said])[None]
    if "predictions" in cells.problem.options.keep:
        totals.predictions = np.full((1, *said.shape[:2], stop - start, 1), np.nan)
        totals.predictions[0][:, :, rows - start, 0] = said
    if recipe["pca"] == 1:
        totals.singular_values = {int(search): np.arange(6.0, 0, -1) + 10 * holdout.fold}
    return totals


def jobs(ledger, halvings=0):
    """The (search, level, index) that are missing, with each range cut further."""
    return [
        (search, level + halvings, (index << halvings) + part)
        for (level, index), searches in ledger.missing().items()
        for part in range(2**halvings)
        for search in searches
    ]


def finish(ledger, halvings=0):
    for arguments in jobs(ledger, halvings):
        ledger.add(job(ledger.cells, *arguments))
    return ledger.dataset()


def undisturbed(evaluation=None, **axes):
    return finish(Ledger(*sweep_of(evaluation, **axes)))

"""What a result records of its data and its evaluation."""

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from knnsweep.api.data_notes import notes_on
from knnsweep.api.evaluation import Evaluation, is_custom
from knnsweep.api.fingerprints import fingerprint_of, fingerprint_of_splits
from knnsweep.api.inspecting import Inspected
from knnsweep.axes.grid import Grid
from knnsweep.axes.options import OPTIONS, Options
from knnsweep.datasets.data import Data
from knnsweep.results.provenance import Provenance

_ROWS_WORTH_THREADS = 2**17


def provenance_of(
    data: Data, sets: dict[str, Inspected], evaluation: Evaluation, grid: Grid
) -> Provenance:
    options, targets = evaluation.problem.options, evaluation.targets
    steps: list[Callable[[], Any]] = [
        partial(fingerprint_of, sets, targets),
        partial(fingerprint_of_splits, evaluation),
        partial(notes_on, data, sets, evaluation, grid),
    ]
    # Each step reads something of every row, and frees the interpreter meanwhile.
    with ThreadPoolExecutor() as threads:
        run = threads.map if len(targets.train) >= _ROWS_WORTH_THREADS else map
        fingerprint, splits, notes = run(operator.call, steps)
    truth = {"train": targets.train} | ({} if targets.test is None else {"test": targets.test})
    return Provenance(
        fingerprint,
        splits,
        data.source,
        data.encoding,
        notes,
        _settings(options),
        truth if "predictions" in options.keep else {},
        {name: own.kept for name, own in sets.items() if own.kept is not None},
    )


def _settings(options: Options) -> dict[str, Any]:
    """As JSON values."""
    settings = {name: getattr(options, name) for name in OPTIONS}
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items()}
    return settings | {"cv": "custom"} if is_custom(options.cv) else settings

"""What a result records of its data and its evaluation."""

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from knnsweep.api import inspecting
from knnsweep.api.evaluation import Evaluation, is_custom
from knnsweep.api.inspecting import Inspected, digest
from knnsweep.api.numbering import count_classes
from knnsweep.api.placing import reader_of, running_near
from knnsweep.api.targets import Targets, class_notes, encode_targets
from knnsweep.axes.grid import Grid
from knnsweep.axes.options import OPTIONS, Options
from knnsweep.datasets.data import Data
from knnsweep.errors import InputError
from knnsweep.results.provenance import Provenance

_ROWS_WORTH_THREADS = 2**17


def fingerprint_of(sets: dict[str, Inspected], targets: Targets) -> str:
    """The training set's, then the test set's, so that a refit needs only the first."""
    return "-".join(
        digest(own.reader.shape, own.scan.digest, *_own_targets(targets, name))
        for name, own in sets.items()
    )


def check_same_training(data: Data, task: str, missing: str, fingerprint: str) -> None:
    with running_near("scan", data.train) as runner:
        rows = reader_of(data.train, runner)
        train = inspecting.inspect(rows, runner, missing, "training rows", data.feature_names)
    targets = encode_targets(train.without_dropped(data.labels), None, task)
    found, swept = fingerprint_of({"train": train}, targets), fingerprint.split("-")[0]
    if found != swept:
        raise InputError(
            f"These training rows (fingerprint {found[:8]}) are not those that were swept "
            f"({swept[:8]}). Pass the sweep's data, or build an estimator from best(result) to "
            "use its settings on other data."
        )


def _own_targets(targets: Targets, name: str) -> tuple[Any, ...]:
    """Free of what the other set does to the classes: adding some, or making 1 into 1.0."""
    values, classes = getattr(targets, name), targets.classes
    if not classes:
        return (values,)
    present = (targets.counts if name == "train" else count_classes(values, len(classes))) > 0
    if not present.all():
        values = (np.cumsum(present, dtype=np.int32) - 1)[values]
    own = compress(classes, present)
    return values, [int(c) if isinstance(c, float) and c.is_integer() else c for c in own]


def provenance_of(
    data: Data, sets: dict[str, Inspected], evaluation: Evaluation, grid: Grid
) -> Provenance:
    options, targets = evaluation.problem.options, evaluation.targets
    steps: list[Callable[[], Any]] = [
        partial(fingerprint_of, sets, targets),
        partial(_digest_of_splits, evaluation),
        partial(_notes, data, sets, evaluation, grid),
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


def _digest_of_splits(evaluation: Evaluation) -> str:
    seed, targets = evaluation.problem.options.seed, evaluation.targets
    first_folds = [
        tags
        for (kind, repeat, _), tags in evaluation.splits.taggings.items()
        if repeat == 0 and kind != "inner"
    ]
    return digest(seed, targets.train, targets.test, evaluation.groups, *first_folds)


def _notes(
    data: Data, sets: dict[str, Inspected], evaluation: Evaluation, grid: Grid
) -> tuple[str, ...]:
    scans = {name: own.scan for name, own in sets.items()}
    has_folds = evaluation.problem.options.cv is not None
    notes = [*data.notes, *inspecting.gap_notes(sets), *class_notes(evaluation.targets)]
    notes += inspecting.duplicate_notes(scans["train"], scans.get("test"), has_folds)
    if grid.values("scale") == ("none",):
        notes += inspecting.dominance_notes(scans["train"], data.feature_names)
    return tuple(notes)


def _settings(options: Options) -> dict[str, Any]:
    """As JSON values."""
    settings = {name: getattr(options, name) for name in OPTIONS}
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items()}
    return settings | {"cv": "custom"} if is_custom(options.cv) else settings

"""Hashes by which a store and a refit know the data and the folds of a sweep."""

from hashlib import blake2b
from itertools import compress
from typing import Any

import numpy as np

from knnsweep.api.evaluation import Evaluation
from knnsweep.api.inspecting import Inspected, inspect
from knnsweep.api.numbering import count_classes
from knnsweep.api.placing import running_near
from knnsweep.api.readers import reader_of
from knnsweep.api.targets import Targets, encode_targets
from knnsweep.datasets.data import Data
from knnsweep.errors import InputError


def fingerprint_of(sets: dict[str, Inspected], targets: Targets) -> str:
    """The training set's, then the test set's, so that a refit needs only the first."""
    return "-".join(
        _digest(own.reader.shape, own.scan.digest, *_own_targets(targets, name))
        for name, own in sets.items()
    )


def fingerprint_of_splits(evaluation: Evaluation) -> str:
    seed, targets = evaluation.problem.options.seed, evaluation.targets
    first_folds = [
        tags
        for (kind, repeat, _), tags in evaluation.splits.taggings.items()
        if repeat == 0 and kind != "inner"
    ]
    return _digest(seed, targets.train, targets.test, evaluation.groups, *first_folds)


def check_same_training(data: Data, task: str, missing: str, fingerprint: str) -> None:
    with running_near("scan", data.train) as runner:
        rows = reader_of(data.train, runner)
        train = inspect(rows, runner, missing, "training rows", data.feature_names)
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


def _digest(*parts: Any) -> str:
    """Of arrays, and of values that ``repr`` shows in full."""
    hashed = blake2b(digest_size=16)
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        hashed.update(repr((part.shape, part.dtype.str) if is_array else part).encode())
        hashed.update(np.ascontiguousarray(part).data if is_array else b"")
    return hashed.hexdigest()

"""What a result records of its data and its evaluation."""

from knnsweep.api import inspecting
from knnsweep.api.evaluation import Evaluation, is_custom
from knnsweep.api.inspecting import Inspected, digest
from knnsweep.api.targets import Targets
from knnsweep.axes.grid import Grid
from knnsweep.axes.options import OPTIONS
from knnsweep.datasets.data import Data
from knnsweep.results.provenance import Provenance


def fingerprint_of(sets: dict[str, Inspected], targets: Targets) -> str:
    features = [(name, own.reader.shape, own.scan.digest) for name, own in sets.items()]
    return digest(features, *targets)


def provenance_of(
    data: Data, sets: dict[str, Inspected], evaluation: Evaluation, grid: Grid
) -> Provenance:
    options, targets = evaluation.problem.options, evaluation.targets
    settings = {name: getattr(options, name) for name in OPTIONS}
    settings = {name: list(v) if isinstance(v, tuple) else v for name, v in settings.items()}
    if is_custom(options.cv):
        settings["cv"] = "custom"
    first_folds = [
        tags
        for (kind, repeat, _), tags in evaluation.splits.taggings.items()
        if repeat == 0 and kind != "inner"
    ]
    scans = {name: own.scan for name, own in sets.items()}
    notes = [*data.notes, *inspecting.gap_notes(sets)]
    notes += inspecting.duplicate_notes(scans["train"], scans.get("test"), options.cv is not None)
    if grid.values("scale") == ("none",):
        notes += inspecting.dominance_notes(scans["train"], data.feature_names)
    truth = {"train": targets.train} | ({} if targets.test is None else {"test": targets.test})
    return Provenance(
        fingerprint_of(sets, targets),
        digest(options.seed, targets.train, targets.test, evaluation.groups, *first_folds),
        data.source,
        data.encoding,
        tuple(notes),
        settings,
        truth if "predictions" in options.keep else {},
        {name: own.kept for name, own in sets.items() if own.kept is not None},
    )

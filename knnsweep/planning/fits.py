"""Rough time and memory of fitting a space's steps."""

from typing import NamedTuple

from knnsweep.method.batch import Batch
from knnsweep.method.bilinear.solvers import LARGEST_DIRECT
from knnsweep.method.spaces import FAN_IN, Space, count_segments, tile_rows
from knnsweep.method.steps import oja
from knnsweep.method.steps.pca import PCA, WidePCA
from knnsweep.method.steps.sampling import SAMPLE_ROWS, SAMPLE_VALUES
from knnsweep.method.steps.selection import SelectFeatures
from knnsweep.method.steps.similarity import MOST_PAIRED_VALUES, LearnSimilarity
from knnsweep.method.steps.step import MergeableStep
from knnsweep.planning.storage import Storage
from knnsweep.planning.units import NANOSECOND

_VALUE_NANOSECONDS, _STEP_NANOSECONDS = 4.0, 500_000.0
_ITERATIONS, _ITERATING_BYTES, _PAIR_BLOCK_BYTES = 200, 10**9, 10**8


class _Fit(NamedTuple):
    """One step, beside reading its tiles."""

    nanoseconds: float = 0.0
    peak_bytes: int = 0
    passes: int = 1


def fits_apart(batch: Batch, storage: Storage) -> bool:
    """Whether the batch's fit is large enough to be tasks of its own."""
    return not batch.space.is_per_query and count_segments(batch.space, storage.n_features) > 1


def fit_seconds(space: Space, storage: Storage) -> float:
    total = 0.0
    for stage in space.stages():
        fit = _last_step(stage, storage)
        per_row = storage.read_nanoseconds + _VALUE_NANOSECONDS * sum(stage.widths)
        total += _STEP_NANOSECONDS + fit.nanoseconds + fit.passes * _rows(stage) * per_row
    return total * NANOSECOND


def fit_bytes(space: Space, storage: Storage) -> int:
    """The peak: a few copies of a tile, and what the largest step needs."""
    rows = min(_rows(space), tile_rows(storage.n_features))
    peak = max((_last_step(stage, storage).peak_bytes for stage in space.stages()), default=0)
    if not all(isinstance(step, MergeableStep) for step in space.steps):
        peak += 16 * _rows(space)  # such a step is handed every row's number and target
    return peak + 8 * rows * storage.n_features * (4 + len(space.steps))


def fitted_bytes(space: Space) -> int:
    """Of a finished fit, which a worker keeps for the next job."""
    sizes, rows = zip(space.steps, space.widths, strict=True), _rows(space)
    return sum(8 * w * (min(w, rows) if isinstance(s, PCA | WidePCA) else 4) for s, w in sizes)


def _rows(space: Space) -> int:
    return space.fitted_on.size if space.fitted_on else 0


def _last_step(space: Space, storage: Storage) -> _Fit:
    step, width, rows = space.steps[-1], space.widths[-1], _rows(space)
    if isinstance(step, PCA | WidePCA):
        rank, merged = min(width, rows), min(FAN_IN, count_segments(space, storage.n_features))
        return _Fit(width * rank * (0.04 * rows + 0.6 * rank), 8 * (5 + merged) * width * rank)
    if isinstance(step, oja.Oja):
        passes, weights = oja.count_passes(rows), width * min(width, step.width)
        return _Fit(0.4 * passes * rows * weights, 32 * weights, passes + 2)
    if isinstance(step, SelectFeatures):
        sampled = min(min(rows, SAMPLE_ROWS) * width, SAMPLE_VALUES)
        return _Fit(60.0 * (sampled + rows * width * (step.method != "relief")), 32 * sampled, 2)
    if isinstance(step, LearnSimilarity) and step.pairs != "none":
        return _similarity(step, width, rows, storage.n_classes)
    return _Fit()


def _similarity(step: LearnSimilarity, width: int, rows: int, n_classes: int) -> _Fit:
    weights = width * {"pointwise": 1, "neighbor": 9, "full": width}[step.mask]
    if step.pairs_per_bin is None:
        pairs, equations = rows, width if step.mask == "full" else (weights + width) // 2
        held = 8 * 6 * width**2
    else:
        pairs = step.pairs_per_bin * n_classes * (n_classes + 1) // 2
        equations = min(pairs, weights)
        held = _PAIR_BLOCK_BYTES + 8 * min(min(2 * pairs, rows) * width, MOST_PAIRED_VALUES)
    if equations > LARGEST_DIRECT:
        return _Fit(0.1 * _ITERATIONS * pairs * width**2, held + _ITERATING_BYTES)
    forming = pairs * (width if step.pairs_per_bin is None else equations) ** 2
    return _Fit(0.03 * forming + 0.2 * equations**3, held + 8 * 4 * equations**2)

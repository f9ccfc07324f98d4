"""Rough nanoseconds, on one AVX2 core, of the ways to search. They choose among those ways."""

import math
from collections.abc import Sequence

from knnsweep.kernels import estimates
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.search.pruned import quickest_kind
from knnsweep.method.search.stages import plan_rounds

# For one feature of one pair.
_ESTIMATE = {
    estimates.SQUARE: 0.03,
    estimates.ABSOLUTE: 0.045,
    estimates.LARGEST: 0.045,
    estimates.WHOLE: 0.15,
    estimates.FRACTIONAL: 0.5,
    estimates.SEVERAL: 0.37,
    estimates.READY: 0.0,
}
_INTEGER_ESTIMATE = {"words": 0.015, "quads": 0.0075, "bytes": 0.008}
EXACT_TERM, _FRACTIONAL_TERM = 0.2, 15.0
# Rows that get past a bound are measured at each width between two rounds. Noise lets many past.
_BETWEEN_PAIR = 0.5
_SCAN_PAIR, _LIST_ENTRY, _TREE_STEP = 0.25, 25.0, 30.0
# A tree that saves less than this does not repay loading its kernels.
_LEAST_SAVING = 2e6


def exact_term(p: float) -> float:
    return EXACT_TERM if p == math.inf or p.is_integer() else _FRACTIONAL_TERM


def pruned_query(norms: tuple[Norm, ...], n_rows: int, depth: int) -> float:
    total = len(norms) * depth * _LIST_ENTRY
    for round_ in plan_rounds(norms):
        job, stage, _ = round_
        kind = quickest_kind(round_, n_rows, depth)
        per_feature = _INTEGER_ESTIMATE.get(kind, _ESTIMATE[job.form])
        total += n_rows * (_SCAN_PAIR + (job.end - job.begin) * per_feature)
        total += n_rows * len(stage.widths) * _BETWEEN_PAIR
        total += 1.5 * depth * job.end * exact_term(job.p) * (3 if len(stage.widths) else 1)
    return total


def tree_step(norm: Norm) -> float:
    """For a node, a leaf or an exact distance."""
    return _TREE_STEP + norm.width * (1 + exact_term(norm.p))


def tree_query(
    norms: Sequence[Norm], n_rows: int, depth: int, dimension: float = math.inf
) -> float:
    """For rows that fill a ``dimension``, or else their whole space."""
    size = math.log2(n_rows / 30_000)
    steps, growth = (26 + 2 * depth) * 1.11**size, max(1.4 + 0.055 * size, 1.1)
    return sum(
        min(steps * growth ** (min(norm.width, dimension, 40) - 3), n_rows) * tree_step(norm)
        for norm in norms
    )


def tree_row(norms: Sequence[Norm]) -> float:
    """For each row that the trees are grown from."""
    return sum(80.0 + 4 * width for width in {norm.width for norm in norms})


def tree_pays(
    norms: tuple[Norm, ...], n_rows: int, n_queries: float, depth: int, dimension: float = math.inf
) -> bool:
    saved = pruned_query(norms, n_rows, depth) - 1.2 * tree_query(norms, n_rows, depth, dimension)
    return min(norm.p for norm in norms) >= 1 and (
        saved * n_queries > 1.2 * tree_row(norms) * n_rows + _LEAST_SAVING
    )

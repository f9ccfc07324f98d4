"""The passes of estimates that serve a set of Minkowski distances."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from knnsweep.kernels import estimates
from knnsweep.kernels.estimates import POWERS_PER_PASS, Pass
from knnsweep.kernels.minkowski import Norm
from knnsweep.kernels.pruning import Stage

MOST_WIDTHS_BETWEEN = 48
_MOST_CHAINED_PASSES = 64
# Higher powers leave float32's range. The largest difference bounds them well enough.
_HIGHEST_ESTIMATED_POWER = 32
# Products take half the arithmetic of differences, which pays from about this width.
_PRODUCT_WIDTH = 8
# The further a width is from the pass before it, the more rows that pass lets through.
_WIDTH_GROWTH = 1.4
_NO_WIDTHS = np.empty(0, np.int64)


@lru_cache(maxsize=64)
def plan_stages(norms: tuple[Norm, ...], products: bool) -> tuple[Stage, ...]:
    """``norms`` are sorted by (p, width). ``products`` allows the form that can cancel."""
    by_power = defaultdict(list)
    for setting, norm in enumerate(norms):
        by_power[norm.p].append(setting)
    stages: list[Stage] = []
    while by_power:
        p = min(by_power)
        run = _run_of_powers(p, norms, by_power)
        if len(run) >= 3:
            stages += _several_powers(p, norms, [by_power.pop(power)[0] for power in run])
        else:
            stages += _growing_widths(norms, by_power.pop(p), products)
    return tuple(stages)


def _form(p: float, width: int, products: bool) -> int:
    if p == 2:
        return estimates.PRODUCT if products and width >= _PRODUCT_WIDTH else estimates.SQUARE
    if p == 1:
        return estimates.ABSOLUTE
    if p > _HIGHEST_ESTIMATED_POWER:
        return estimates.LARGEST
    return estimates.WHOLE if p.is_integer() else estimates.FRACTIONAL


def _run_of_powers(
    p: float, norms: tuple[Norm, ...], by_power: dict[float, list[int]]
) -> list[float]:
    """The whole powers from p that one pass can serve: those at the same single width."""
    if not math.isfinite(p) or not p.is_integer():
        return []
    width = norms[by_power[p][0]].width
    powers = [p + step for step in range(POWERS_PER_PASS) if p + step <= _HIGHEST_ESTIMATED_POWER]
    run = [q for q in powers if [norms[s].width for s in by_power.get(q, ())] == [width]]
    return run if p in run else []


def _several_powers(p: float, norms: tuple[Norm, ...], settings: list[int]) -> Iterator[Stage]:
    for setting in settings:
        norm = norms[setting]
        form = estimates.SEVERAL if norm.p == p else estimates.READY
        job = Pass(form, norm.p, 0, norm.width, -1, int(norm.p - p))
        yield Stage(job, norm, _NO_WIDTHS, setting)


def _growing_widths(
    norms: tuple[Norm, ...], settings: list[int], products: bool
) -> Iterator[Stage]:
    """Each pass adds features to the one before, and serves every width since."""
    p, widths = norms[settings[0]].p, [norms[setting].width for setting in settings]
    done, first, passes = 0, 0, 0
    while first < len(widths):
        if passes == _MOST_CHAINED_PASSES:
            done = passes = 0
        last = first
        while (
            last + 1 < min(len(widths), first + MOST_WIDTHS_BETWEEN + 1)
            and widths[last + 1] <= _WIDTH_GROWTH * done
        ):
            last += 1
        source = (passes + 1) % 2 if passes else -1
        job = Pass(_form(p, widths[last], products), p, done, widths[last], source, passes % 2)
        between = np.array(widths[first:last], dtype=np.int64)
        yield Stage(job, norms[settings[last]], between, settings[last])
        done, first, passes = widths[last], last + 1, passes + 1

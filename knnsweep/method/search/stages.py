"""The passes of estimates that serve a set of Minkowski distances."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knnsweep.kernels import estimates
from knnsweep.kernels.estimates import POWERS_PER_PASS, Pass
from knnsweep.kernels.minkowski import Norm
from knnsweep.kernels.pruning import Stage

# Higher powers leave float32's range. The largest difference bounds them well enough.
_HIGHEST_ESTIMATED_POWER = 32
# The further a width is from the pass before it, the more rows that pass lets through.
_WIDTH_GROWTH, _WIDEST_STEP = 1.6, 64
_NO_WIDTHS = np.empty(0, np.int64)


class Round(NamedTuple):
    """A pass of estimates, and the lists that are brought up to date from it."""

    job: Pass
    stage: Stage
    alone: bool
    """Whether it shares nothing with other rounds, so that any kind of estimate will do."""


@lru_cache(maxsize=64)
def plan_rounds(norms: tuple[Norm, ...]) -> tuple[Round, ...]:
    """``norms`` are sorted by (p, width)."""
    by_power = defaultdict(list)
    for setting, norm in enumerate(norms):
        by_power[norm.p].append(setting)
    rounds: list[Round] = []
    while by_power:
        p = min(by_power)
        run = _run_of_powers(p, norms, by_power)
        if len(run) >= 2:
            rounds += _several_powers(p, norms, [by_power.pop(power)[0] for power in run])
        else:
            rounds += _growing_widths(norms, by_power.pop(p))
    return tuple(rounds)


def least_difference(p: float) -> float:
    """Grows with p, and keeps a pass's powers from p clear of float32's denormals."""
    return 2.0 ** (-120.0 / (p + POWERS_PER_PASS - 1))


def _form(p: float) -> int:
    if p in (1, 2):
        return estimates.ABSOLUTE if p == 1 else estimates.SQUARE
    if p > _HIGHEST_ESTIMATED_POWER:
        return estimates.LARGEST
    return estimates.WHOLE if p.is_integer() else estimates.FRACTIONAL


def _run_of_powers(
    p: float, norms: tuple[Norm, ...], by_power: dict[float, list[int]]
) -> list[float]:
    """The whole powers from p that one pass can serve: those at the same single width."""
    if p <= 2 or not math.isfinite(p) or not p.is_integer():
        return []
    width = norms[by_power[p][0]].width
    powers = [p + step for step in range(POWERS_PER_PASS) if p + step <= _HIGHEST_ESTIMATED_POWER]
    run = [q for q in powers if [norms[s].width for s in by_power.get(q, ())] == [width]]
    return run if p in run else []


def _several_powers(p: float, norms: tuple[Norm, ...], settings: list[int]) -> Iterator[Round]:
    for setting in settings:
        norm = norms[setting]
        form, plane = estimates.SEVERAL if norm.p == p else estimates.READY, int(norm.p - p)
        job = Pass(form, norm.p, 0, norm.width, -1, plane, least_difference(p))
        yield Round(job, Stage(norm, _NO_WIDTHS, setting, plane, -1), False)


def _growing_widths(norms: tuple[Norm, ...], settings: list[int]) -> Iterator[Round]:
    """Each pass adds features to the one before, and serves every width since."""
    p, widths = norms[settings[0]].p, [norms[setting].width for setting in settings]
    done, first, source = 0, 0, -1
    while first < len(widths):
        last, reach = first, min(_WIDTH_GROWTH * done, done + _WIDEST_STEP)
        while last + 1 < len(widths) and widths[last + 1] <= reach:
            last += 1
        plane, between = int(source == 0), np.array(widths[first:last], dtype=np.int64)
        job = Pass(_form(p), p, done, widths[last], source, plane, least_difference(p))
        stage = Stage(norms[settings[last]], between, settings[last], plane, source)
        yield Round(job, stage, len(widths) == 1)
        done, first, source = widths[last], last + 1, plane

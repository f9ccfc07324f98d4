"""Where the values of an axis sit on a plot, and which of them get a tick."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from knnsweep.axes.table import AXES
from knnsweep.results.wording import word

_MOST_TICKS = 12
_LABELS = {
    "k": "neighbours (k)",
    "pca": "principal components (pca)",
    "p": "Minkowski power (p)",
    "n_features": "features kept (n_features)",
    "train_size": "training size (train_size)",
    "per_class": "training rows a class (per_class)",
}


@dataclass(frozen=True)
class Scale:
    """Plain lists only, so that it can be sent to a scheduler."""

    name: str
    kind: Literal["linear", "log", "words"]
    positions: list[float]
    words: list[str]
    ticks: list[tuple[float, str]]
    """Empty where bokeh's own ticks will do."""

    @property
    def label(self) -> str:
        return _LABELS.get(self.name, self.name)


def is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf"


def spread(count: int, most: int, keep: int = 0) -> np.ndarray:
    """At most ``most`` evenly spaced positions out of ``count``, one of which is ``keep``."""
    if count <= most:
        return np.arange(count)
    chosen = np.linspace(0, count - 1, most).round().astype(int)
    chosen[np.abs(chosen - keep).argmin()] = keep
    return chosen


def thinned(values: np.ndarray, most: int, keep: int | None = None) -> np.ndarray:
    """The positions of at most ``most`` values, with ``keep`` among them. Numbers rise."""
    order = np.argsort(values, kind="stable") if is_numeric(values) else np.arange(len(values))
    rank = 0 if keep is None else int(np.argmax(order == keep))
    return order[spread(len(values), most, keep=rank)]


def steps(name: str, values: np.ndarray, most_ticks: int = 40) -> Scale:
    """One step for each value, as words need, and the cells of a heat map."""
    words = [word(name, value) for value in values]
    ticks = {float(index): words[index] for index in _ticked_steps(words, most_ticks)}
    if is_numeric(values) and np.isinf(values[-1]):
        ticks.pop(max(ticks))
        ticks[len(words) - 1.0] = words[-1]
    return Scale(name, "words", [float(i) for i in range(len(words))], words, list(ticks.items()))


def _ticked_steps(words: list[str], most: int) -> range:
    if len(words) <= most:
        return range(len(words))
    stride = int(_round_step(len(words) / most))
    # Start at a round value if one is in reach, so that 1..100 reads 10, 20, 30.
    is_round = [text.isdecimal() and int(text) % stride == 0 for text in words[:stride]]
    return range(is_round.index(True) if any(is_round) else 0, len(words), stride)


def scale_of(name: str, values: np.ndarray) -> Scale:
    """Numbers sit at their value, and those that mean "no limit" just past the end."""
    if not is_numeric(values):
        return steps(name, values)
    worded = list(AXES[name].words) if name in AXES else []
    off_scale = ~np.isfinite(values) | np.isin(values, worded)
    log = _is_geometric(values[~off_scale & (values != 0)])
    if log:
        off_scale |= values == 0
    n_on_scale = np.count_nonzero(~off_scale)
    if n_on_scale < 2:
        return steps(name, values)

    # Places are as the eye sees them, so on a log axis they are exponents.
    places = np.log10(np.where(off_scale, 1, values)) if log else values.astype(float)
    low, high = places[~off_scale].min(), places[~off_scale].max()
    gap = (high - low) / min(8, n_on_scale - 1)
    places[off_scale] = np.where(values[off_scale] > 0, high + gap, low - gap)
    positions = (np.where(off_scale, 10**places, values) if log else places).tolist()
    words = [word(name, value) for value in values]

    if len(values) <= _MOST_TICKS and np.diff(np.sort(places)).min() > (high - low) / 25:
        ticks = list(zip(positions, words, strict=True))
    elif log or off_scale.any():
        ticks = [(tick, f"{tick:g}") for tick in _round_ticks(low, high, log)]
        ticks += [(positions[index], words[index]) for index in np.flatnonzero(off_scale)]
    else:
        ticks = []
    return Scale(name, "log" if log else "linear", positions, words, sorted(ticks))


def _is_geometric(values: np.ndarray) -> bool:
    """Whether the values would crowd at the low end of a linear axis."""
    if len(values) < 3 or values.min() <= 0:
        return False
    low, high = values.min(), values.max()
    return bool(high >= 16 * low and np.median(values) < low + (high - low) / 4)


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and their like that is at least ``least``."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)


def _round_ticks(low: float, high: float, log: bool) -> list[float]:
    """Round values between two places."""
    if log and high - low <= 3:
        decades = range(math.floor(low), math.ceil(high) + 1)
        ticks = [factor * 10.0**decade for decade in decades for factor in (1, 2, 5)]
        return [tick for tick in ticks if low - 1e-9 <= math.log10(tick) <= high + 1e-9]
    step = _round_step(max((high - low) / 8, 1.0 if log else 0.0))
    places = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    return (10**places if log else places).tolist()

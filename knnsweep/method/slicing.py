"""Cutting a run of rows, queries or lists into pieces of bounded size, or sampling it."""

from collections.abc import Iterator

import numpy as np


def spans(length: int, most: int) -> Iterator[slice]:
    """Near-equal slices that cover ``length``, none longer than ``most`` (or than 1)."""
    count = -(-length // max(1, most))
    return (slice(length * i // count, length * (i + 1) // count) for i in range(count))


def evenly(values: np.ndarray, most: int) -> np.ndarray:
    """A copy of up to ``most`` of the values, spread over all of them."""
    count = min(most, len(values))
    return values[np.arange(count) * len(values) // count]

"""Cutting a run of rows, queries or lists into pieces of bounded size."""

from collections.abc import Iterator


def spans(length: int, most: int) -> Iterator[slice]:
    """Near-equal slices that cover ``length``, none longer than ``most`` (or than 1)."""
    count = -(-length // max(1, most))
    return (slice(length * i // count, length * (i + 1) // count) for i in range(count))

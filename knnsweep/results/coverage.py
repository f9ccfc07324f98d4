"""Which queries of a search have been counted, as disjoint query ranges."""

from collections.abc import Iterator

from knnsweep.method.totals import query_range

Range = tuple[int, int]
"""The (level, index) of a ``query_range``."""
Coverage = frozenset[Range]

NOTHING: Coverage = frozenset()
EVERYTHING: Coverage = frozenset({(0, 0)})


def _within(inner: Range, outer: Range) -> bool:
    return inner[0] >= outer[0] and inner[1] >> (inner[0] - outer[0]) == outer[1]


def overlaps(coverage: Coverage, new: Range) -> bool:
    return any(_within(new, old) or _within(old, new) for old in coverage)


def extended(coverage: Coverage, new: Range, n_rows: int) -> Coverage:
    """``coverage`` with a range that it does not overlap. Two halves become their whole."""
    ranges, (level, index) = set(coverage), new
    while (level, index ^ 1) in ranges:
        ranges.remove((level, index ^ 1))
        level, index = level - 1, index >> 1
    joined = frozenset(ranges | {(level, index)})
    # A range may hold no row, and nobody needs to report it.
    return EVERYTHING if count_rows(joined, n_rows) == n_rows else joined


def count_rows(coverage: Coverage, n_rows: int) -> int:
    return sum(stop - start for start, stop in (query_range(n_rows, *part) for part in coverage))


def gaps(coverage: Coverage, n_rows: int) -> Iterator[Range]:
    """The largest ranges that hold rows and are not covered."""
    if not coverage:
        yield 0, 0
    touched = {(level - up, index >> up) for level, index in coverage for up in range(level + 1)}
    for level, index in sorted(touched):
        sibling = level, index ^ 1
        if level and sibling not in touched and count_rows(frozenset({sibling}), n_rows):
            yield sibling

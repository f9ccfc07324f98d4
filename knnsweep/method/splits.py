"""Which rows are queries, and which training rows each may use."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from knnsweep.method.memo import Memo
from knnsweep.method.reading import RowNumbers

OUTSIDE = np.iinfo(np.int32).max
"""The rank of a row that is not in the pool."""
_RANK_CACHE_BYTES = 2**25
_STRETCH = 2**18


class Holdout(NamedTuple):
    """One set of queries, scored as a whole. ``kind`` to ``inner`` identify it."""

    kind: Literal["test", "fold", "loo", "inner"]
    repeat: int
    fold: int
    inner: int
    n_queries: int
    n_pool: int
    """Training rows before ``train_size`` cuts them. Under "loo" the query is among them."""
    alone: bool = False
    """Whether this fold needs a tagging to itself, as when a splitter's folds overlap."""

    @property
    def tagging(self) -> tuple[str, int, int] | None:
        """Holdouts with equal taggings take their queries from one tag each of the same array."""
        if self.kind == "test":
            return None
        own = self.kind == "inner" or self.alone
        return self.kind, 0 if self.kind == "loo" else self.repeat, self.fold if own else -1

    @property
    def tag(self) -> int:
        return self.inner if self.kind == "inner" else self.fold


class Split(NamedTuple):
    """A holdout's queries, and the first ``size`` rows of its pool."""

    holdout: Holdout
    size: int
    per_class: int = 0
    """If set, the subset is instead the first so many rows of each class."""

    @property
    def is_whole(self) -> bool:
        return self.size == self.holdout.n_pool

    @property
    def cutoff(self) -> int:
        """Rows are in the subset if their rank is below this. It grows with the subset."""
        return self.size if self.is_whole else self.per_class or self.size


class Splits:
    """Answers, for any split, which rows are its queries and which it may train on.

    A tagging gives each training row its fold, or -1 if it takes no part. A row is admitted if
    its tag differs from the query's and its rank is below the split's cutoff. Ranks are drawn
    where they are needed, from the seed, so only tags travel.
    """

    def __init__(
        self,
        n_rows: int,
        taggings: Mapping[tuple[str, int, int], np.ndarray] | None = None,
        strata: np.ndarray | None = None,
        seed: int = 0,
        shuffle: bool = True,
        n_test: int = 0,
    ) -> None:
        self.n_rows, self.taggings, self.strata = n_rows, taggings or {}, strata
        self.seed, self.shuffle, self.n_test = seed, shuffle, n_test
        self._drawn = Memo(max(2, _RANK_CACHE_BYTES // (4 * max(n_rows, n_test))))
        self._starts = Memo(64)

    def tags(self, holdout: Holdout) -> np.ndarray | None:
        return None if holdout.tagging is None else self.taggings[holdout.tagging]

    def asks(self, holdout: Holdout, rows: np.ndarray) -> np.ndarray:
        """Which of these rows, of the test set or else the training set, are queries."""
        tags = self.tags(holdout)
        if tags is not None and holdout.kind != "loo":
            return tags[rows] == holdout.tag
        if tags is None and holdout.n_queries < self.n_test:
            draw = self._drawn.get(holdout.repeat, lambda: self._draw(holdout, self.n_test, 1))
            return draw[rows] < holdout.n_queries
        return np.ones(len(rows), dtype=bool)

    def rows(self, split: Split, part: slice = slice(None)) -> RowNumbers:
        """The split's training rows, or a run of them. Under "loo" each query is among them."""
        if split.is_whole and split.holdout.kind in ("test", "loo"):
            return range(self.n_rows)[part]
        if self.n_rows <= _STRETCH:
            return np.flatnonzero(self._admits(split, 0))[part].astype(np.int32)
        # Counts by stretch let each of a large fit's tasks look at its own rows alone.
        starts = self._starts.get(split, lambda: self._count_stretches(split))
        start, stop, _ = part.indices(starts[-1])
        rows = np.empty(stop - start, np.int32)
        for stretch in range(bisect_right(starts, start) - 1, bisect_left(starts, stop)):
            own = stretch * _STRETCH + np.flatnonzero(self._admits(split, stretch))
            own = own[max(start - starts[stretch], 0) : stop - starts[stretch]]
            rows[max(starts[stretch] - start, 0) :][: len(own)] = own
        return rows

    def ranks(self, split: Split) -> np.ndarray:
        """Each row's place in the order that subsets are cut from."""
        key = split.holdout, bool(split.per_class)
        return self._drawn.get(key, lambda: self._rank(*key))

    def _admits(self, split: Split, stretch: int) -> np.ndarray:
        own = slice(stretch * _STRETCH, (stretch + 1) * _STRETCH)
        if not split.is_whole:
            return self.ranks(split)[own] < split.cutoff
        tags = np.asarray(self.tags(split.holdout))[own]
        return (tags >= 0) & (tags != split.holdout.tag)

    def _count_stretches(self, split: Split) -> list[int]:
        """The split's rows before each stretch, and in all."""
        stretches = range(-(-self.n_rows // _STRETCH))
        return [0, *accumulate(int(np.count_nonzero(self._admits(split, s))) for s in stretches)]

    def _draw(self, holdout: Holdout, length: int, stream: int) -> np.ndarray:
        # RandomState's draws never change between numpy versions, which a resumed sweep needs.
        state = np.random.RandomState([self.seed, holdout.repeat, stream])
        return state.permutation(length).astype(np.int32)

    def _rank(self, holdout: Holdout, per_class: bool) -> np.ndarray:
        order = self._draw(holdout, self.n_rows, 0) if self.shuffle else np.arange(self.n_rows)
        if holdout.kind in ("fold", "inner"):
            tags = np.asarray(self.tags(holdout))[order]
            order = order[(tags >= 0) & (tags != holdout.tag)]
        places = np.arange(len(order))
        if self.strata is not None and (per_class or self.shuffle):
            classes = self.strata[order]
            counts = np.bincount(classes)
            by_class = np.argsort(classes.astype(np.min_scalar_type(len(counts))), kind="stable")
            within = np.empty(len(order), np.int64)
            within[by_class] = places - np.repeat(np.cumsum(counts) - counts, counts)
            if per_class:
                places = within
            else:
                # Each class is spread evenly, so every prefix has the pool's proportions.
                order = order[np.argsort((within + 0.5) / counts[classes], kind="stable")]
        ranks = np.full(self.n_rows, OUTSIDE, np.int32)
        ranks[order] = places
        return ranks

"""A batch of searches at work on a range of queries."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from knnsweep.errors import FitError
from knnsweep.kernels.hashing import salt_hashes
from knnsweep.kernels.lists import Lists
from knnsweep.method.batch import Batch, Scope
from knnsweep.method.memo import Memo
from knnsweep.method.neighbours import Neighbours, Sighting
from knnsweep.method.reading import as_array, row_hashes, take
from knnsweep.method.search.finder import Finder
from knnsweep.method.search.plain import MATRIX_ENTRIES
from knnsweep.method.search.shortlists import rerank_shortlists
from knnsweep.method.search.sifting import Chain, flatten
from knnsweep.method.slicing import spans
from knnsweep.method.spaces import Fitted, fit_space
from knnsweep.method.training import Questions, Training

_LIST_ENTRIES = 2**19
FEWEST_QUERIES = 48


class Extent(NamedTuple):
    """Which queries a job takes, and in what sizes it works."""

    start: int
    stop: int
    depth: int
    block_rows: int


class Searching:
    """Yields every slot's neighbours, and serves as their ``Surroundings`` meanwhile."""

    def __init__(
        self,
        batch: Batch,
        training: Training,
        questions: Questions,
        extent: Extent,
        fitted: Fitted | FitError | None = None,
    ) -> None:
        self.batch, self.training, self.questions, self.extent = batch, training, questions, extent
        self.scope = Scope.of(batch.splits, training.splits.n_rows)
        self.depth = batch.wanted_depth(extent.depth)
        self.query_rows = np.arange(extent.start, extent.stop, dtype=np.int32)
        by_holdout = groupby(range(len(batch.splits)), lambda at: batch.splits[at].holdout)
        self.chains = [
            Chain(batch, list(own), training.splits, self.scope) for _, own in by_holdout
        ]
        masks = (training.splits.asks(chain.holdout, self.query_rows) for chain in self.chains)
        self.asked = np.flatnonzero(sum(masks)).astype(np.int32)
        self.fitted: Fitted | None = None
        self._given, self._counts = fitted, Memo(len(batch.splits))

    def neighbours(self, deep: Lists | None = None) -> Iterator[Neighbours]:
        """``deep`` holds the merged lists of all the shards, if the rows were searched in such."""
        if self.batch.space.is_per_query:
            for at, query in enumerate(self.asked):
                self._enter(left_out=self.extent.start + int(query))
                yield from self._search(self.asked[at : at + 1], None)
        elif len(self.asked):
            self._enter()
            yield from self._search(self.asked, deep)

    def search_shard(self, shard: tuple[int, int]) -> Lists:
        self._enter()
        return self._nearest(self._finder, self.asked, self.scope.depth(self.depth), shard)

    def alone(self, position: int, queries: np.ndarray) -> Neighbours:
        """Exact lists of one split, from a search of its own rows."""
        lists = self._nearest(self._finder_for(position), queries, self.depth)
        slots = np.arange(self.batch.n_lists, dtype=np.int32) * len(self.batch.splits) + position
        return flatten(lists, slots, queries)

    @cached_property
    def raw_queries(self) -> np.ndarray:
        return take(self.questions.reader, range(self.extent.start, self.extent.stop))

    def salts(self) -> np.ndarray:
        """A hash of each query's values and the seed."""
        hashes, _ = row_hashes(self.raw_queries)
        salt_hashes(hashes, np.full(len(hashes), self.training.splits.seed))
        return hashes

    def class_counts(self, slot: int, queries: np.ndarray) -> np.ndarray:
        split, training = self.batch.splits[slot % len(self.batch.splits)], self.training
        if (weights := training.class_weights) is not None:
            return np.broadcast_to(weights.max() / weights, (len(queries), len(weights)))
        counts = self._counts.get(
            split,
            lambda: np.bincount(
                training.targets[as_array(training.splits.rows(split))],
                minlength=training.n_classes,
            ),
        )
        if split.holdout.kind != "loo":
            return np.broadcast_to(counts, (len(queries), len(counts)))
        rows, own = self.query_rows[queries], np.tile(counts, (len(queries), 1))
        inside = split.is_whole or training.splits.ranks(split)[rows] < split.cutoff
        own[np.arange(len(rows)), training.targets[rows]] -= inside
        return own

    def coordinates(self, slot: int, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._finder.coordinates(rows)[:, : self._width(slot)], float)

    def query_coordinates(self, slot: int, queries: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._queries(queries)[:, : self._width(slot)], float)

    def stream(self, slot: int, queries: np.ndarray) -> Iterator[Sighting]:
        setting, position = divmod(slot, len(self.batch.splits))
        finder = self._finder_for(position)
        geometry, tags = finder.geometry, finder.query_tags(self.query_rows[queries])
        Q, best = geometry.queries(self._queries(queries)), 0.0
        if self.batch.measure.metric.family == "similarity":
            best = self._nearest(finder, queries, 1).distances[0]
        for block in finder.blocks():
            for some in spans(len(block.rows), MATRIX_ENTRIES // len(queries)):
                X = block.X[some]
                distances = geometry.matrix(
                    Q, geometry.rows(X), min(setting, geometry.n_settings - 1)
                )
                distances -= best
                if finder.tags is not None:
                    distances[tags[:, None] == block.tags[some]] = np.inf
                yield Sighting(block.rows[some], distances, X[:, : self._width(slot)])

    def _enter(self, left_out: int | None = None) -> None:
        if isinstance(self._given, FitError):
            raise self._given
        space = self.batch.space._replace(left_out=left_out)
        self.fitted = fit_space(space, self.training) if self._given is None else self._given
        fitted, block_rows = self.fitted, self.extent.block_rows
        self._finder = self.training.finders.get(
            (self.batch.measure, block_rows),
            lambda: Finder(self.batch, self.training, fitted, block_rows),
        )
        self._finders = Memo(1)

    def _finder_for(self, position: int) -> Finder:
        measure = self.batch.measure
        if len(self.batch.splits) == 1 and measure.search != "lsh":
            return self._finder
        # Few queries come this way, so a tree would not repay its building.
        own = self.batch._replace(
            splits=(self.batch.splits[position],),
            measure=measure if measure.search == "brute" else measure._replace(search="exact"),
        )
        fitted, block_rows = self._finder.fitted, self.extent.block_rows
        return self._finders.get(position, lambda: Finder(own, self.training, fitted, block_rows))

    def _search(self, asked: np.ndarray, merged: Lists | None) -> Iterator[Neighbours]:
        depth = self.scope.depth(self.depth)
        # Several blocks are prepared anew for each group of queries, so those all go together.
        together = merged is not None or len(self._finder.pieces) > 1
        at_once = max(FEWEST_QUERIES, _LIST_ENTRIES // (self.batch.n_lists * depth))
        for some in spans(len(asked), len(asked) if together else at_once):
            queries = asked[some]
            deep = self._nearest(self._finder, queries, depth) if merged is None else merged
            for chain in self.chains:
                for lists in chain.read_off(deep, self.query_rows[queries], queries, self.depth):
                    yield from self._finished(lists)
        for chain in self.chains:
            short = defaultdict(list)
            while chain.short:
                position, queries = chain.short.pop()
                short[position].append(queries)
            for position, parts in short.items():
                queries = np.sort(np.concatenate(parts))
                for some in spans(len(queries), len(queries) if together else at_once):
                    yield from self._finished(self.alone(position, queries[some]))

    def _finished(self, lists: Neighbours) -> Iterator[Neighbours]:
        family = self.batch.measure.metric.family
        if len(lists.rows) == 0:
            return
        if family == "image":
            yield from rerank_shortlists(self.batch, lists, self, self.scope.n_rows)
        elif family == "similarity":
            yield lists._replace(distances=lists.distances - lists.distances[:, :1])
        else:
            yield lists

    def _nearest(
        self, finder: Finder, queries: np.ndarray, depth: int, shard: tuple[int, int] = (0, 1)
    ) -> Lists:
        return finder.nearest(self._queries(queries), self.query_rows[queries], depth, shard)

    def _queries(self, queries: np.ndarray) -> np.ndarray:
        return self._finder.fitted.apply(self.raw_queries.take(queries, axis=0), self.batch.width)

    def _width(self, slot: int) -> int:
        return self.batch.settings[slot // len(self.batch.splits)].width

"""One search's training rows, streamed block by block through running lists."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from knnsweep.errors import FitError
from knnsweep.kernels.lists import Lists, Tagged, empty_lists
from knnsweep.method.batch import Batch, Scope
from knnsweep.method.memo import Memo
from knnsweep.method.reading import RowNumbers, as_array, take
from knnsweep.method.search.adaptive import AdaptiveIndex
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.geometry import Angular, Bilinear, Custom, Geometry, Minkowski
from knnsweep.method.search.hashed import SAMPLE_ROWS, HashedIndex, Hashing
from knnsweep.method.search.plain import UNTAGGED_QUERY, Block, Index
from knnsweep.method.search.thinning import ThinnedIndex
from knnsweep.method.search.tree import TreeIndex
from knnsweep.method.slicing import spans
from knnsweep.method.spaces import Fitted
from knnsweep.method.steps.similarity import Similarity
from knnsweep.method.training import Training


def make_geometry(batch: Batch, fitted: Fitted) -> Geometry:
    metric = batch.measure.metric
    if metric.family == "angular":
        return Angular(batch.width, metric.centred)
    if metric.family == "custom":
        return Custom(metric)
    if metric.family == "similarity":
        similarity = fitted.transforms[-1]
        assert isinstance(similarity, Similarity)
        return Bilinear(similarity.weights(batch.measure.ridge))
    return Minkowski(batch.norms)


class Finder:
    """Searches the rows of a batch's scope. A lone block stays prepared, as do a fitted model's."""

    def __init__(self, batch: Batch, training: Training, fitted: Fitted, block_rows: int) -> None:
        self.batch, self.training, self.fitted = batch, training, fitted
        self.geometry, self.width = make_geometry(batch, fitted), batch.width
        splits = training.splits
        self.scope = Scope.of(batch.splits, splits.n_rows)
        self.tags = splits.tags(batch.splits[0].holdout) if self.scope.tagged else None
        self.rows: RowNumbers = range(splits.n_rows)
        if self.scope.only is not None:
            self.rows = splits.rows(self.scope.only)
        self.pieces = list(spans(len(self.rows), block_rows))
        self.experience = Experience(len(self.rows))
        is_asked_again = training.finders.capacity > 0 and training.reader.in_memory
        kept = len(self.pieces) if is_asked_again or len(self.pieces) == 1 else 0
        self._blocks, self._indexes, self._hashings = Memo(kept), Memo(kept), Memo(1)

    def nearest(
        self, Q: np.ndarray, query_rows: np.ndarray, depth: int, shard: tuple[int, int] = (0, 1)
    ) -> Lists:
        """Lists for queries in the space's coordinates, from one of several shards of the rows."""
        queries = Tagged(self.geometry.queries(Q), self.query_tags(query_rows))
        self.experience.expect(len(Q))
        lists = empty_lists(self.geometry.n_settings, len(Q), depth)
        first, last = (len(self.pieces) * end // shard[1] for end in (shard[0], shard[0] + 1))
        for piece in self.pieces[first:last] if len(Q) else ():
            self.training.check_running()
            self._indexes.get(piece.start, partial(self._index, piece)).search(queries, lists)
        if self.batch.settings[0].p < 1 and np.isinf(lists.distances[lists.rows >= 0]).any():
            raise FitError(
                f"At p={self.batch.settings[0].p}, distances overflow float64. Use a larger p."
            )
        return lists

    def blocks(self) -> Iterator[Block]:
        """In the space's coordinates."""
        for piece in self.pieces:
            self.training.check_running()
            yield self._block(piece)

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """Of ascending rows within the scope."""
        if len(self.pieces) == 1:
            block = self._block(self.pieces[0])
            return block.X.take(block.rows.searchsorted(rows), axis=0)
        return self.fitted.apply(take(self.training.reader, rows), self.width)

    def query_tags(self, query_rows: np.ndarray) -> np.ndarray:
        if self.tags is None:
            return np.full(len(query_rows), UNTAGGED_QUERY, np.int32)
        return self.tags[query_rows]

    def _block(self, piece: slice) -> Block:
        return self._blocks.get(piece.start, partial(self._read, piece))

    def _read(self, piece: slice) -> Block:
        rows = as_array(self.rows[piece])
        X = self.fitted.apply(take(self.training.reader, rows), self.width)
        return Block(rows, X, np.zeros_like(rows) if self.tags is None else self.tags[rows])

    def _index(self, piece: slice) -> Index:
        block, search = self._block(piece), self.batch.measure.search
        block = block._replace(X=self.geometry.rows(block.X))
        if search == "brute" or not self.geometry.norms:
            return Index(block, self.geometry)
        return ThinnedIndex(block, self.geometry, self._fast_index)

    def _fast_index(self, block: Block) -> Index:
        search = self.batch.measure.search
        if search == "lsh":
            hashing = self._hashings.get(None, self._hashing)
            return HashedIndex(block, self.geometry, hashing, self.experience)
        if search == "kdtree":
            return TreeIndex(block, self.geometry)
        return AdaptiveIndex(block, self.geometry, self.experience)

    def _hashing(self) -> Hashing:
        assert self.batch.measure.hashes is not None
        rows = as_array(self.rows[:: -(-len(self.rows) // SAMPLE_ROWS)])
        sample, p = self.geometry.rows(self.coordinates(rows)), self.geometry.norms[0].p
        return Hashing.draw(sample, p, self.batch.measure.hashes, self.training.splits.seed)

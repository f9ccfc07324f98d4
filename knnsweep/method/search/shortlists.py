"""Image metrics: re-ranking Euclidean shortlists."""

from collections.abc import Iterator

import numpy as np

from knnsweep.kernels.lists import empty_lists
from knnsweep.kernels.rounding import round_all
from knnsweep.method.batch import Batch
from knnsweep.method.images import image_distances
from knnsweep.method.neighbours import Neighbours, Surroundings
from knnsweep.method.slicing import spans

_CANDIDATE_VALUES = 2**23


def rerank_shortlists(
    batch: Batch, euclidean: Neighbours, surroundings: Surroundings, n_rows: int
) -> Iterator[Neighbours]:
    """Each shortlist is the start of the longest, so a pair's distance is computed once."""
    held = _CANDIDATE_VALUES // batch.width
    at_once = len(euclidean.rows) if n_rows <= held else held // euclidean.rows.shape[1]
    for some in spans(len(euclidean.rows), at_once):
        rows, slots, queries = euclidean.rows[some], euclidean.slots[some], euclidean.queries[some]
        distances = _distances(batch, rows, queries, surroundings)
        for position, setting in enumerate(batch.settings):
            own = distances[:, : setting.shortlist], rows[:, : setting.shortlist]
            order = np.lexsort((own[1].view(np.uint32), own[0]))
            # The padding tells the votes that no row lies beyond the shortlist.
            lists = empty_lists(len(rows), order.shape[1] + 1)
            for side, values in zip(lists, own, strict=True):
                side[:, :-1] = np.take_along_axis(values, order, axis=1)
            yield Neighbours(*lists, slots + position * len(batch.splits), queries)


def _distances(
    batch: Batch, rows: np.ndarray, queries: np.ndarray, surroundings: Surroundings
) -> np.ndarray:
    assert batch.measure.image_shape is not None
    needed = np.unique(rows[rows >= 0])
    positions = np.where(rows >= 0, needed.searchsorted(rows), -1).astype(np.int32)
    distances = image_distances(
        batch.measure.metric.name,
        batch.measure.image_shape,
        surroundings.query_coordinates(0, queries),
        surroundings.coordinates(0, needed),
        positions,
    )
    round_all(distances)
    return distances

"""Image metrics: re-ranking Euclidean shortlists."""

from collections.abc import Iterator

import numpy as np

from knnsweep.kernels.lists import Lists, empty_lists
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
    most_rows = _CANDIDATE_VALUES // batch.width
    n_lists, longest = euclidean.rows.shape
    at_once = n_lists if n_rows <= most_rows else most_rows // longest
    for some in spans(n_lists, at_once):
        rows, slots, queries = euclidean.rows[some], euclidean.slots[some], euclidean.queries[some]
        distances = _distances(batch, rows, queries, surroundings)
        for position, setting in enumerate(batch.settings):
            lists = _ranked(distances[:, : setting.shortlist], rows[:, : setting.shortlist])
            yield Neighbours(*lists, slots + position * len(batch.splits), queries)


def _ranked(distances: np.ndarray, rows: np.ndarray) -> Lists:
    """In order, and ending in padding, which tells the votes that no row lies beyond."""
    # Unsigned, an absent row comes last.
    order = np.lexsort((rows.view(np.uint32), distances))
    lists = empty_lists(len(rows), rows.shape[1] + 1)
    lists.distances[:, :-1] = np.take_along_axis(distances, order, axis=1)
    lists.rows[:, :-1] = np.take_along_axis(rows, order, axis=1)
    return lists


def _distances(
    batch: Batch, rows: np.ndarray, queries: np.ndarray, surroundings: Surroundings
) -> np.ndarray:
    assert batch.measure.image_shape is not None
    needed = np.unique(rows[rows >= 0])
    positions = np.where(rows >= 0, needed.searchsorted(rows), -1).astype(np.int32)
    distances = image_distances(
        batch.measure.metric,
        batch.measure.image_shape,
        surroundings.query_coordinates(0, queries),
        surroundings.coordinates(0, needed),
        positions,
    )
    round_all(distances)
    return distances

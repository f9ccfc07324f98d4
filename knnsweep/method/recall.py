"""What LSH misses: making up for short lists, and counting the true neighbours found."""

from collections.abc import Iterator

import numpy as np

from knnsweep.method.neighbours import Neighbours
from knnsweep.method.searching import Searching


def topped_up(
    searching: Searching, lists: Neighbours, ks: np.ndarray
) -> Iterator[tuple[Neighbours, np.ndarray | slice]]:
    """Lists, each with the ks it serves. Where buckets hold under k rows, exact lists serve k."""
    held = (lists.rows >= 0).sum(axis=1) if searching.batch.measure.search == "lsh" else None
    if held is None or held.min() >= ks.max():
        yield lists, slice(None)
        return
    served = np.searchsorted(np.sort(ks), held, side="right")
    short = served < len(ks)
    exact = searching.alone(0, lists.queries[short])
    for count in np.unique(served):
        enough = ks <= held[served == count].min()
        if enough.any():
            yield Neighbours(*(field[served == count] for field in lists)), enough
        if not enough.all():
            yield Neighbours(*(field[served[short] == count] for field in exact)), ~enough


def recall_sums(lists: Neighbours, exact: Neighbours, ks: np.ndarray) -> np.ndarray:
    """For each k, the summed share of the k true neighbours that a query's answer holds."""
    found = np.zeros(len(ks))
    for column, k in enumerate(np.minimum(ks, exact.rows.shape[1]).astype(int)):
        # A row found is a true neighbour exactly when it does not come after the k-th.
        distances, last = lists.distances[:, :k], exact.distances[:, k - 1 : k]
        wins_a_tie = lists.rows[:, :k] <= exact.rows[:, k - 1 : k]
        true = (distances < last) | ((distances == last) & wins_a_tie)
        found[column] = np.where(lists.rows[:, k - 1] < 0, 1, true.mean(axis=1)).sum()
    return found

"""The lists of many splits, read off one deep list."""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import kernel
from knnsweep.kernels.lists import Lists
from knnsweep.kernels.votes.lists import real_length


class Rule(NamedTuple):
    """A row is admitted if its tag is neither negative nor the query's, and it is in the subset.

    Empty ``tags`` or ``entries`` admit every row.
    """

    tags: np.ndarray
    query_tags: np.ndarray
    entries: np.ndarray
    """For each row, the first of the nested subsets that holds it."""


@kernel
def sift(
    deep: Lists,
    queries: np.ndarray,
    rule: Rule,
    distances: np.ndarray,
    rows: np.ndarray,
    short: np.ndarray,
) -> None:
    """Fill lists (settings, subsets, queries, depth) for the ``queries`` of ``deep``.

    ``short`` (subsets, queries) is set where a deep list ran out before the training rows did.
    """
    n_subsets, depth = rows.shape[1], rows.shape[3]
    kept_distances, kept_rows = np.empty(depth + 1), np.empty(depth + 1, np.int32)
    entries, held = np.empty(deep.rows.shape[2], np.int32), np.empty(n_subsets + 1, np.int64)
    places = np.empty(deep.rows.shape[2] + 1, np.uint32)
    for s in range(len(rows)):
        for i in range(len(queries)):
            deep_distances, deep_rows = deep.distances[s, queries[i]], deep.rows[s, queries[i]]
            length = real_length(deep_rows)
            # A row matters only to the subsets that nearer rows have not filled yet.
            held[:] = 0
            unfilled, n_places, within = n_subsets, 0, 0
            for at in range(length):
                row = np.uint32(deep_rows[at])
                entry = rule.entries[row] if len(rule.entries) else 0
                if entry >= unfilled:
                    continue
                if len(rule.tags) and (rule.tags[row] < 0 or rule.tags[row] == rule.query_tags[i]):
                    continue
                places[n_places], entries[n_places] = at, entry
                n_places, within = n_places + 1, within + 1
                held[entry] += 1
                while unfilled > 0 and within >= depth:
                    unfilled -= 1
                    within -= int(held[unfilled])
                if unfilled == 0:
                    break
            for subset in range(n_subsets):
                # Most subsets add no row that matters, and repeat the list before.
                if subset == 0 or held[subset] > 0:
                    count = 0
                    for listed in range(n_places):
                        kept_distances[count] = deep_distances[places[listed]]
                        kept_rows[count] = deep_rows[places[listed]]
                        count += entries[listed] <= subset
                        if count == depth:
                            break
                    for padding in range(count, depth):
                        kept_distances[padding], kept_rows[padding] = np.inf, -1
                for at in range(depth):
                    distances[s, subset, i, at] = kept_distances[at]
                    rows[s, subset, i, at] = kept_rows[at]
                if subset < unfilled and length == len(deep_rows):
                    short[subset, i] = True

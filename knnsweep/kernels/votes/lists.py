"""What is read once from a list, whatever the ballots."""

import numpy as np

from knnsweep.kernels.jit import inline, kernel


@inline
def real_length(rows: np.ndarray) -> int:
    """The entries of a list that are not padding."""
    length = len(rows)
    while length > 0 and rows[length - 1] < 0:
        length -= 1
    return length


@inline
def safe_lead(labels: np.ndarray, rows: np.ndarray) -> int:
    """For how many voters the nearest one's class has held a majority at every step.

    That far it wins under any weights that do not rise with distance: each rival vote pairs off
    with an earlier one of its own, and the first, the heaviest, is left over.
    """
    leader, own, place = labels[np.uint32(rows[0])], 1, 1
    while 2 * own <= len(rows):
        if place == 2 * own:
            return place - 1
        # Until the voters number twice ``own``, the majority cannot be lost.
        for _ in range(2 * own - place):
            own += labels[np.uint32(rows[np.uint64(place)])] == leader
            place += 1
    return len(rows)


@kernel(_nrt=False)
def count_distance_ties(
    distances: np.ndarray, slots: np.ndarray, least: int, most: int, ties: np.ndarray
) -> None:
    """Add 1 to ``ties[slot, k]`` where the k-th row is as far as the next, least <= k <= most."""
    stop = np.uint64(min(most + 1, distances.shape[1]))
    for index in range(len(distances)):
        near, counts = distances[index], ties[slots[index]]
        # Unsigned positions need no test for wrapping round, so the loop is vectorised.
        for k in range(np.uint64(least), stop):
            counts[k] += (near[k - np.uint64(1)] == near[k]) & (near[k] < np.inf)

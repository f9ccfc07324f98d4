"""Finding the copies of a row that no list can hold, since ties go to the earlier rows."""

import numpy as np

from knnsweep.kernels.jit import kernel, routine


@routine
def _are_equal(left: np.ndarray, right: np.ndarray) -> bool:
    differences = 0
    for j in range(len(left)):
        differences += left[j] != right[j]
    return differences == 0


@kernel
def mark_needed(
    X: np.ndarray, hashes: np.ndarray, tags: np.ndarray, depth: int, needed: np.ndarray
) -> None:
    """A row is not needed if every query that admits it admits ``depth`` earlier copies of it.

    A query bars one tag, so it admits one at least of two copies with different tags. Copies are
    paired off in that way as they come, which leaves only spare ones that all have the same tag.
    """
    firsts = np.full(2 * len(X) + 1, -1, np.int32)
    groups = np.zeros((len(X), 3), np.int32)
    for r in range(len(X)):
        slot = np.int64(hashes[r] >> np.uint64(1)) % len(firsts)
        while firsts[slot] >= 0 and hashes[firsts[slot]] != hashes[r]:
            slot = (slot + 1) % len(firsts)
        if firsts[slot] < 0:
            firsts[slot] = r
        # A row that only shares its hash with the first stands alone.
        group = firsts[slot] if _are_equal(X[firsts[slot]], X[r]) else r
        pairs, spare, spare_tag = groups[group, 0], groups[group, 1], groups[group, 2]
        is_spare = spare == 0 or tags[r] == spare_tag
        needed[r] = pairs + (spare if is_spare else 0) < depth
        if is_spare:
            groups[group, 1], groups[group, 2] = spare + 1, tags[r]
        else:
            groups[group, 0], groups[group, 1] = pairs + 1, spare - 1

"""Lists for many widths at once, from one running sum for each candidate."""

import numpy as np

from knnsweep.kernels.jit import inline, routine
from knnsweep.kernels.lanes import (
    DOUBLES,
    load,
    square_root,
    store,
)
from knnsweep.kernels.lists import Lists, admit, key_of, position_of
from knnsweep.kernels.minkowski import (
    SAFE_SUM,
    Norm,
    add_term,
    can_round,
    defined_distance,
    power_sum_above,
    quick_power_sum,
    reordering_ulps,
    root,
)
from knnsweep.kernels.rounding import bits_of, from_bits, rounded
from knnsweep.kernels.survivors import RUN, Planes, Probe, Scratch, gather, limit_for


@inline
def _sum_widths(
    probe: Probe, p: float, first: int, last: int, picks: np.ndarray, sums: np.ndarray
) -> None:
    """sums[w - first, c] becomes candidate c's sum of powers over w features, up to ``last``."""
    query, rest = probe.query, probe.query[first:last]
    for c in range(len(picks)):
        row = probe.X[picks[c]]
        power_sum, later = quick_power_sum(query, row, p, first), row[first:last]
        sums[0, c] = power_sum
        for j in range(len(rest)):
            power_sum = add_term(power_sum, rest[j] - later[j], p)
            sums[j + 1, c] = power_sum


@routine
def _admit_sums(probe: Probe, norm: Norm, sums: np.ndarray, most: float, scratch: Scratch) -> int:
    """Make keys of the candidates whose sums are at most ``most``. Returns how many."""
    keys, kept_sums, roots = scratch.work.keys, scratch.sums[-1], scratch.sums[-2]
    passed = np.uint64(0)
    for c in range(len(sums)):
        power_sum = sums[c]
        keys[passed], kept_sums[passed] = c, power_sum
        passed += np.uint64(power_sum <= most)
    kept = int(np.int64(passed))
    if norm.p == 2.0:
        for i in range(0, kept, DOUBLES):
            store(roots, i, square_root(load(kept_sums, i)))
    else:
        for i in range(kept):
            roots[i] = root(kept_sums[i], norm)
    ulps, all_safe = reordering_ulps(norm), True
    for i in range(kept):
        all_safe &= can_round(kept_sums[i], roots[i], ulps)
        keys[i] = key_of(rounded(roots[i]), keys[i])
    for i in range(0 if all_safe else kept):
        if not can_round(kept_sums[i], roots[i], ulps):
            c = position_of(keys[i])
            keys[i] = key_of(defined_distance(probe.query, probe.X[scratch.work.picks[c]], norm), c)
    return kept


@routine
def select_between(
    probe: Probe,
    p: float,
    widths: np.ndarray,
    line: Planes,
    scratch: Scratch,
    lists: Lists,
    wider: tuple[int, int],
) -> None:
    """Update the lists of the widths between two passes. ``wider`` is the list just after them.

    A distance only grows with the width. So a neighbour at any of these widths is within the
    wider list's last distance at the narrower pass, whose estimates these are.
    """
    (distances, rows), first, q = lists, wider[0] - len(widths), wider[1]
    work, depth, farthest = scratch.work, rows.shape[2], distances[wider[0], q, -1]
    limit, at = limit_for(probe, farthest, Norm(p, 0, False)), 0
    while at < len(line.estimates):
        count, at = gather(
            line, at, np.float32(-np.inf), limit, work.picks, len(work.picks) - RUN - DOUBLES
        )
        _sum_widths(probe, p, widths[0], widths[-1], work.picks[:count], scratch.sums)
        kept = 0
        for w in range(len(widths)):
            norm, sums = Norm(p, widths[w], False), scratch.sums[widths[w] - widths[0], :count]
            reach = min(farthest, distances[first + w, q, -1])
            if kept >= depth:
                # The last width's neighbours are a full list at this one too, and a tight one.
                worst = bits_of(SAFE_SUM)
                for i in range(depth):
                    worst = max(worst, bits_of(sums[position_of(work.ordered[i])]))
                reach = min(reach, root(from_bits(worst), norm))
            kept = _admit_sums(probe, norm, sums, power_sum_above(reach, norm), scratch)
            admit(work, kept, probe.block_rows, distances[first + w, q], rows[first + w, q])

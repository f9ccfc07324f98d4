"""The deformation distance: each 3 x 3 patch of a query's gradients finds its best match nearby."""

import numpy as np

from knnsweep.kernels.frames import MARGIN, fill, offset, pick, record, size_of
from knnsweep.kernels.jit import kernel, routine
from knnsweep.kernels.lanes import DOUBLES, fma, load, smaller, splat, store

REACH = MARGIN - 2
"""How far a patch may move. The patch and the Sobel filter take a pixel of margin each."""
_MOVES = 2 * REACH + 1


@routine
def _sobel(frame: np.ndarray, gradients: np.ndarray) -> None:
    """``gradients`` is a frame with two vectors for each pixel: across, then down."""
    height, width = size_of(frame)
    row = frame.shape[1] * DOUBLES
    for y in range(1 - MARGIN, height + MARGIN - 1):
        sum_1 = sum_2 = rise_1 = rise_2 = splat(0.0)
        for x in range(-MARGIN, width + MARGIN):
            at = offset(frame, y, x)
            above, here, below = load(frame, at - row), load(frame, at), load(frame, at + row)
            column, rise = above + below + here + here, below - above
            store(gradients, 2 * (at - DOUBLES), column - sum_2)
            store(gradients, 2 * at - DOUBLES, rise + rise_2 + rise_1 + rise_1)
            sum_2, sum_1, rise_2, rise_1 = sum_1, column, rise_1, rise


@routine
def _match_row(
    query: np.ndarray,
    gradients: np.ndarray,
    start: int,
    sums: np.ndarray,
    older: int,
    factor: float,
    best: np.ndarray,
) -> None:
    """One row of pixels under one move, which completes the patches of the row above.

    ``sums`` holds the three-pixel sums of the last two rows, and ``older`` is the one to replace.
    """
    cost_1 = cost_2 = splat(0.0)
    for x in range(len(best)):
        at = start + 2 * DOUBLES * x
        across = load(gradients, at) - query[x, 0]
        down = load(gradients, at + DOUBLES) - query[x, 1]
        cost = fma(across, across, down * down)
        three = cost_2 + cost_1 + cost
        patch = load(sums, 2 * DOUBLES * x) + load(sums, 2 * DOUBLES * x + DOUBLES) + three
        store(sums, DOUBLES * (2 * x + older), three)
        # Adding 0 keeps LLVM from making this a masked store, which doubled the time on AMD.
        store(best, DOUBLES * x, smaller(load(best, DOUBLES * x), patch * factor) + 0.0)
        cost_2, cost_1 = cost_1, cost


@routine
def _match(
    query: np.ndarray, gradients: np.ndarray, stiffness: float, sums: np.ndarray, best: np.ndarray
) -> None:
    """best[y + 2, x + 2] becomes the cost of the patch at (y, x). The rest of it is scrap."""
    for at in range(0, best.size, DOUBLES):
        store(best, at, splat(np.inf))
    for dy in range(-REACH, REACH + 1):
        # All sideways moves of a row run together, while it is in the first-level cache.
        for y in range(len(best)):
            for dx in range(-REACH, REACH + 1):
                start = 2 * offset(gradients, y - 1 + dy, dx - 1)
                factor = 1 + stiffness * (dy * dy + dx * dx)
                row = query[y - 1 + MARGIN, MARGIN - 1 :]
                _match_row(row, gradients, start, sums[dx + REACH], y & 1, factor, best[y])


@kernel
def deformation_distances(
    queries: np.ndarray,
    query_grounds: np.ndarray,
    images: np.ndarray,
    grounds: np.ndarray,
    positions: np.ndarray,
    height: int,
    width: int,
    stiffness: float,
) -> np.ndarray:
    """(queries, shortlist): the root of the summed patch costs, inf where the position is -1.

    A patch's cost is its least squared difference over the moves, each multiplied by
    1 + stiffness·|move|².
    """
    distances = np.full(positions.shape, np.inf)
    shape = (height + 2 * MARGIN, width + 2 * MARGIN)
    frame, gradients = np.zeros((*shape, DOUBLES)), np.zeros((*shape, 2, DOUBLES))
    query, picks = np.zeros((*shape, 2)), np.zeros(DOUBLES, np.int64)
    sums = np.zeros((_MOVES, width + 2, 2, DOUBLES))
    best, squares = np.zeros((height + 2, width + 2, DOUBLES)), np.zeros(DOUBLES)
    for q in range(len(queries)):
        picks[:] = q
        fill(frame, queries, query_grounds, picks)
        _sobel(frame, gradients)
        for y, x, side in np.ndindex(query.shape):
            query[y, x, side] = gradients[y, x, side, 0]
        for start in range(0, positions.shape[1], DOUBLES):
            if not pick(picks, positions[q], start):
                continue
            fill(frame, images, grounds, picks)
            _sobel(frame, gradients)
            _match(query, gradients, stiffness, sums, best)
            cost = splat(0.0)
            for y in range(2, height + 2):
                for x in range(2, width + 2):
                    cost = cost + load(best, (y * (width + 2) + x) * DOUBLES)
            store(squares, 0, cost)
            record(distances[q], positions[q], start, squares)
    return distances

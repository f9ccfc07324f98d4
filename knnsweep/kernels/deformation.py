"""The deformation distance: each 3 x 3 patch of an image's edges finds its best match nearby."""

from typing import Any

import numpy as np

from knnsweep.kernels.frames import MARGIN, Images, fill, offset, pick, record, size_of
from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import DOUBLES, fma, load, smaller, splat, square_root, store

# Chosen on the USPS training set alone.
STIFFNESS = 0.125
BACKWARD_SHARE = 0.125

REACH = MARGIN - 2
"""How far a patch may move. The patch and the Sobel filter take a pixel of margin each."""
_MOVES = 2 * REACH + 1
_LONGEST_SQUARED = REACH**2 + 1
"""Moves lie in a disc. The corners of the square cost time and gain nothing."""
_TINY = 1e-300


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
def _edges(frame: np.ndarray, edges: np.ndarray) -> None:
    """Gradients cut to the root of their length, so that direction counts for more than ink."""
    _sobel(frame, edges)
    for at in range(0, edges.size, 2 * DOUBLES):
        across, down = load(edges, at), load(edges, at + DOUBLES)
        shrink = splat(1.0) / square_root(square_root(fma(across, across, down * down) + _TINY))
        store(edges, at, across * shrink)
        store(edges, at + DOUBLES, down * shrink)


@inline
def _lower(best: np.ndarray, at: int, cost: Any) -> None:
    # Adding 0 keeps LLVM from making this a masked store, which doubled the time on AMD.
    store(best, at, smaller(load(best, at), cost) + 0.0)


@routine
def _match_row(
    query: np.ndarray,
    edges: np.ndarray,
    starts: tuple[int, int],
    sums: np.ndarray,
    older: int,
    factor: float,
    best: np.ndarray,
) -> None:
    """One row of pixels under one move, which completes the patches of the row above.

    ``starts`` holds the row's offset in the query and in the candidate. ``sums`` holds the
    three-pixel sums of the last two rows, and ``older`` is the one to replace.
    """
    to_centre = (edges.shape[1] + 1) * DOUBLES
    forward, backward = starts[0] - to_centre, starts[1] - to_centre + best.size // 2
    cost_1 = cost_2 = splat(0.0)
    for x in range(len(query)):
        step = DOUBLES * x
        across = load(edges, 2 * (starts[1] + step)) - query[x, 0]
        down = load(edges, 2 * (starts[1] + step) + DOUBLES) - query[x, 1]
        cost = fma(across, across, down * down)
        three = cost_2 + cost_1 + cost
        patch = (load(sums, 2 * step) + load(sums, 2 * step + DOUBLES) + three) * factor
        store(sums, 2 * step + DOUBLES * older, three)
        _lower(best, forward + step, patch)
        _lower(best, backward + step, patch)
        cost_2, cost_1 = cost_1, cost


@routine
def _match(query: np.ndarray, edges: np.ndarray, sums: np.ndarray, best: np.ndarray) -> None:
    """Two frames of patch costs, the query's and the candidate's. Their margins are scrap.

    A move of the query's patch is the opposite move of the candidate's, so one pass serves both.
    """
    height, width = size_of(edges)
    for at in range(0, best.size, DOUBLES):
        store(best, at, splat(np.inf))
    for dy in range(-REACH, REACH + 1):
        # All sideways moves of a row run together, while it is in the first-level cache.
        for y in range(min(0, -dy) - 1, height + max(0, -dy) + 1):
            for dx in range(-REACH, REACH + 1):
                squared = dy * dy + dx * dx
                if squared > _LONGEST_SQUARED:
                    continue
                x = min(0, -dx) - 1
                row = query[y + MARGIN, x + MARGIN : x + MARGIN + width + abs(dx) + 2]
                starts = offset(edges, y, x), offset(edges, y + dy, x + dx)
                factor = 1 + STIFFNESS * squared
                _match_row(row, edges, starts, sums[dx + REACH], y & 1, factor, best)


@routine
def _sum_of_squares(frame: np.ndarray) -> Any:
    height, width = size_of(frame)
    squares = splat(0.0)
    for y in range(height):
        for x in range(width):
            cost = load(frame, offset(frame, y, x))
            squares = fma(cost, cost, squares)
    return squares


@kernel
def deformation_distances(
    queries: Images, candidates: Images, positions: np.ndarray, height: int, width: int
) -> np.ndarray:
    """(queries, shortlist): the root of the summed squares of patch costs, inf at position -1.

    A patch's cost is its least squared difference over the moves, each multiplied by
    1 + STIFFNESS·|move|². The query's patches count fully, the candidate's by ``BACKWARD_SHARE``.
    """
    distances = np.full(positions.shape, np.inf)
    shape = (height + 2 * MARGIN, width + 2 * MARGIN)
    frame, edges = np.zeros((*shape, DOUBLES)), np.zeros((*shape, 2, DOUBLES))
    query, picks = np.zeros((*shape, 2)), np.zeros(DOUBLES, np.int64)
    sums = np.zeros((_MOVES, width + REACH + 2, 2, DOUBLES))
    best, squares = np.zeros((2, *shape, DOUBLES)), np.zeros(DOUBLES)
    for q in range(len(positions)):
        picks[:] = q
        fill(frame, queries, picks)
        _edges(frame, edges)
        for y, x, side in np.ndindex(query.shape):
            query[y, x, side] = edges[y, x, side, 0]
        for start in range(0, positions.shape[1], DOUBLES):
            if not pick(picks, positions[q], start):
                continue
            fill(frame, candidates, picks)
            _edges(frame, edges)
            _match(query, edges, sums, best)
            store(squares, 0, _sum_of_squares(best[0]) + _sum_of_squares(best[1]) * BACKWARD_SHARE)
            record(distances[q], positions[q], start, squares)
    return distances

"""Eight images side by side, one in each lane, inside a margin of their background.

A frame is (height + 2·MARGIN, width + 2·MARGIN, 8) float64. Lanes never mix, so a distance
depends on its own pair alone.
"""

from typing import NamedTuple

import numpy as np

from knnsweep.kernels.jit import inline, routine
from knnsweep.kernels.lanes import DOUBLES, load, store

MARGIN = 5


class Images(NamedTuple):
    pixels: np.ndarray
    """(images, height * width)."""
    backgrounds: np.ndarray
    """The value that each has beyond its edge."""


@inline
def offset(frame: np.ndarray, y: int, x: int) -> int:
    """Where pixel (y, x) of the image is. Either may lie in the margin."""
    return ((y + MARGIN) * frame.shape[1] + x + MARGIN) * DOUBLES


@inline
def size_of(frame: np.ndarray) -> tuple[int, int]:
    """The image's height and width."""
    return frame.shape[0] - 2 * MARGIN, frame.shape[1] - 2 * MARGIN


@routine
def fill(frame: np.ndarray, images: Images, picks: np.ndarray) -> None:
    """Lay out the eight images that ``picks`` numbers, each on its background."""
    height, width = size_of(frame)
    for lane in range(DOUBLES):
        frame[0, 0, lane] = images.backgrounds[picks[lane]]
    background = load(frame, 0)
    for at in range(0, frame.size, DOUBLES):
        store(frame, at, background)
    for y in range(height):
        for lane in range(DOUBLES):
            pixels, row = images.pixels[picks[lane], y * width :], frame[y + MARGIN, MARGIN:]
            for x in range(width):
                row[x, lane] = pixels[x]


@inline
def pick(picks: np.ndarray, positions: np.ndarray, start: int) -> bool:
    """Take eight positions, with 0 in place of absent ones. False if all are absent."""
    present = False
    for lane in range(DOUBLES):
        position = positions[start + lane] if start + lane < len(positions) else -1
        picks[lane] = max(position, 0)
        present |= position >= 0
    return present


@inline
def record(distances: np.ndarray, positions: np.ndarray, start: int, squares: np.ndarray) -> None:
    """Write the roots of eight squared distances, where there is a candidate."""
    for lane in range(min(DOUBLES, len(positions) - start)):
        if positions[start + lane] >= 0:
            distances[start + lane] = np.sqrt(squares[lane])

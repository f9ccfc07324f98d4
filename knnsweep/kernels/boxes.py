"""Growing a k-d tree: which feature to cut on, and the box around each node."""

import numpy as np

from knnsweep.kernels.jit import kernel
from knnsweep.kernels.lanes import SINGLES

_POSITION = 2**32 - 1
_SAMPLED = 9


@kernel
def key_by_widest(points: np.ndarray, keys: np.ndarray, size: int) -> None:
    """The low half of each key is a position in ``points``. In each run of ``size`` keys, set the
    high half so that they order as the feature that is most spread there."""
    bits = points.view(np.int32)
    for first in range(0, len(keys), size):
        run = keys[first : first + size]
        widest, most = 0, np.float32(0)
        for j in range(points.shape[1]):
            low = high = points[run[-1] & _POSITION, j]
            for i in range(0, len(run), 1 + len(run) // _SAMPLED):
                value = points[np.uint32(run[i]), j]
                low, high = min(low, value), max(high, value)
            if high - low > most:
                widest, most = j, high - low
        for i in range(len(run)):
            # Flipping a negative float's other bits makes the bits order as the values do.
            own = np.int64(bits[np.uint32(run[i]), widest])
            run[i] = (own ^ (own >> 32 & 0x7FFFFFFF)) << 32 | run[i] & _POSITION


@kernel
def enclose(lows: np.ndarray, highs: np.ndarray, boxes: tuple[np.ndarray, np.ndarray]) -> None:
    """Give each tile or node its box, in the level above. NaN lanes are passed over."""
    for child in range(len(lows)):
        for j in range(lows.shape[1]):
            low, high = lows[child, j, 0], highs[child, j, 0]
            for lane in range(1, SINGLES):
                low = lows[child, j, lane] if lows[child, j, lane] < low else low
                high = highs[child, j, lane] if highs[child, j, lane] > high else high
            boxes[0][child // SINGLES, j, child % SINGLES] = low
            boxes[1][child // SINGLES, j, child % SINGLES] = high

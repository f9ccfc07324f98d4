"""What scalers need of each feature, in two passes over a tile."""

import numpy as np

from knnsweep.kernels.jit import kernel


@kernel
def measure_spread(
    X: np.ndarray, low: np.ndarray, high: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> None:
    """Fill four arrays of zeros. The mean is relative to the first row, so offsets cost nothing."""
    origin, width = X[0], X.shape[1]
    for j in range(width):
        low[j] = high[j] = origin[j]
    for row in X:
        # The additions keep LLVM from masked stores, and a loop each from checking for overlaps.
        for j in range(width):
            low[j] = min(low[j], row[j]) + 0.0
        for j in range(width):
            high[j] = max(high[j], row[j]) + 0.0
        for j in range(width):
            mean[j] += row[j] - origin[j]
    # Squares are taken in units of the range, where they neither overflow nor vanish.
    shrink = np.empty(width)
    for j in range(width):
        mean[j], shrink[j] = mean[j] / len(X), 1.0 / max(high[j] - low[j], 1e-300)
    for row in X:
        for j in range(width):
            deviation[j] += (((row[j] - origin[j]) - mean[j]) * shrink[j]) ** 2
    for j in range(width):
        deviation[j] = np.sqrt(deviation[j] / len(X)) / shrink[j]


@kernel
def rescale(X: np.ndarray, shift: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for r in range(len(out)):
        row, scaled = X[r], out[r]
        for j in range(len(scaled)):
            scaled[j] = (row[j] - shift[j]) / scale[j]

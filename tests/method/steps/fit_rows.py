import numpy as np

from knnsweep.method.steps.step import FitRows, Tile


def fit_rows(X, y=None, tile=64):
    """What a step is handed. Whole-number targets are classes."""
    y = np.zeros(len(X), dtype=int) if y is None else np.asarray(y)
    classes = y.dtype.kind == "i"
    targets = y.astype(np.int32) if classes else y.reshape(len(y), -1)
    rows, X = 3 * np.arange(len(X)), np.asarray(X, dtype=float)
    parts = [slice(start, start + tile) for start in range(0, len(X), tile)]
    return FitRows(
        lambda: (Tile(rows[part], X[part], targets[part]) for part in parts),
        rows,
        targets,
        int(y.max()) + 1 if classes else 0,
    )

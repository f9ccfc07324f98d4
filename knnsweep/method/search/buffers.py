"""Working arrays that each thread uses again and again.

A fresh array faults its pages in one by one. dask's workers hand freed memory straight back to
the system, so there that cost a third of a sweep of many small lists.
"""

import math
import threading
from typing import Any

import numpy as np

from knnsweep.kernels.lanes import aligned_empty

MOST_KEPT_BYTES = 2**22
_this_thread = threading.local()


def borrow(purpose: str, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that stays valid until this thread next borrows one for the same purpose."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size > MOST_KEPT_BYTES:
        return aligned_empty(shape, dtype)
    kept = vars(_this_thread)
    if purpose not in kept or len(kept[purpose]) < size:
        kept[purpose] = aligned_empty((size,), np.uint8)
    return kept[purpose][:size].view(dtype).reshape(shape)


def odd_multiple(length: int, unit: int) -> int:
    """Strides that are odd multiples keep rows from falling on the same cache sets."""
    return (-(-length // unit) | 1) * unit

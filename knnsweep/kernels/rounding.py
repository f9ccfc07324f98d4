"""Distances keep 32 significant bits, so that noise never decides between equal ones."""

import numpy as np

from knnsweep.kernels.jit import inline, kernel

SPARE_BITS = 21
SPARE_MASK = (1 << SPARE_BITS) - 1
_HALF = 1 << (SPARE_BITS - 1)
SMALLEST_NORMAL = 2.0**-1022
"""Distances below this keep fewer bits, so no bound may be tighter."""


@inline
def bits_of(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@inline
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)  # type: ignore[return-value]


@inline
def rounded(value: float) -> float:
    """The nearest value with 32 significant bits; halves go to even."""
    bits = bits_of(value)
    return from_bits((bits + (_HALF - 1) + ((bits >> SPARE_BITS) & 1)) & ~SPARE_MASK)


@inline
def rounds_safely(value: float, ulps: int) -> bool:
    """Whether everything within ``ulps`` of ``value`` rounds to the same 32 bits."""
    return abs((bits_of(value) & SPARE_MASK) - _HALF) > ulps


@kernel
def round_all(values: np.ndarray) -> None:
    """Round a C-ordered float64 array in place."""
    flat = values.reshape(-1)
    for i in range(flat.size):
        flat[i] = rounded(flat[i])

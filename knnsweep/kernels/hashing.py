"""Hashes of rows and of draws. The pass over rows also finds values a search cannot use."""

import numpy as np

from knnsweep.kernels.jit import inline, kernel, routine

LARGEST_VALUE = 1e290
"""Beyond this, differences and sums could overflow float64."""

USABLE, HAS_GAP, UNUSABLE = 0, 1, 2
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_SIGN = np.uint64(63)
_CARRY_FROM_LARGEST = np.uint64(2**63 - 1) - np.float64(LARGEST_VALUE).view(np.uint64)
"""Added to the bits of a larger value, this carries into the sign."""


@inline
def _mix(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def scramble(state: np.uint64, value: int) -> np.uint64:
    """Hash ``value`` into ``state``."""
    return _mix(state + np.uint64(value + 1) * _GOLDEN)


@routine
def _state_of(row: np.ndarray) -> int:
    state = USABLE
    for value in row:
        if abs(np.float64(value)) > LARGEST_VALUE:
            return UNUSABLE
        state = HAS_GAP if value != value else state
    return state


@kernel
def hash_rows(X: np.ndarray, hashes: np.ndarray, states: np.ndarray) -> None:
    """Hash each row's values, whatever their type, and give it one of the three states."""
    keys = np.empty(X.shape[1], np.uint64)
    zero, infinity = X.dtype.type(0), X.dtype.type(np.inf)
    for j in range(len(keys)):
        keys[j] = scramble(np.uint64(0), j)
    for r in range(len(X)):
        total = suspect = np.uint64(0)
        for j in range(len(keys)):
            # Every NaN is replaced by one value, and adding 0 turns -0 into 0.
            value = (X[r, j] if X[r, j] < infinity else infinity) + zero
            bits = np.float64(value).view(np.uint64)
            suspect |= (bits + _CARRY_FROM_LARGEST) ^ bits
            # Two 32-bit products per value, since those have vector instructions.
            bits = (bits ^ (bits >> np.uint64(37))) + keys[j]
            bits ^= (bits & _LOW) * (bits >> _HALF)
            total += (bits & _LOW) * (bits >> _HALF) + bits
        hashes[r], states[r] = _mix(total), _state_of(X[r]) if suspect >> _SIGN else USABLE


@kernel
def salt_hashes(hashes: np.ndarray, salts: np.ndarray) -> None:
    """Mix one int64 into each hash, in place."""
    for r in range(len(hashes)):
        hashes[r] = scramble(hashes[r], salts[r])


@kernel
def sum_placed(hashes: np.ndarray, first: int) -> np.uint64:
    """The sum of the hashes, each mixed with its row's number."""
    total = np.uint64(0)
    for r in range(len(hashes)):
        total += scramble(hashes[r], first + r)
    return total

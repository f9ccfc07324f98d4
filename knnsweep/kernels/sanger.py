"""Oja's learning rule for several components. Component i reads only those before it."""

import numpy as np

from knnsweep.kernels.jit import inline, kernel
from knnsweep.kernels.lanes import DOUBLES, fma, load, splat, store, total

_NEGLIGIBLE = 1e-12


@inline
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    sums = splat(0.0)
    for at in range(0, len(a), DOUBLES):
        sums = fma(load(a, at), load(b, at), sums)
    return total(sums)


@inline
def _add(target: np.ndarray, amount: float, source: np.ndarray) -> None:
    for at in range(0, len(target), DOUBLES):
        store(target, at, fma(load(source, at), splat(amount), load(target, at)))


@kernel
def learn(X: np.ndarray, components: np.ndarray, energies: np.ndarray, memory: float) -> None:
    """Update ``components`` (width, d) from centred rows ``X`` (n, d), which are used up.

    d is a multiple of 8. Each component learns from what those before it leave of a row. Its
    rate is 1 over its energy: the sum of its squared outputs, each weighed down by ``memory``
    at every later row. A component starts as the first remainder that reaches it.
    """
    for row in range(len(X)):
        rest = X[row]
        floor = _NEGLIGIBLE * _dot(rest, rest)
        for index in range(len(components)):
            component = components[index]
            if energies[index] == 0:
                energy = _dot(rest, rest)
                if energy > floor:
                    energies[index] = energy
                    component[:] = 0.0
                    _add(component, 1 / np.sqrt(energy), rest)
                break
            output = _dot(component, rest)
            energies[index] = memory * energies[index] + output * output
            _add(rest, -output, component)
            _add(component, output / energies[index], rest)


@kernel
def orthonormalise(components: np.ndarray) -> None:
    """Gram-Schmidt in place. A component within the span of the earlier ones becomes 0."""
    for index in range(len(components)):
        component = components[index]
        floor = _NEGLIGIBLE * _dot(component, component)
        for _ in range(2):
            for earlier in range(index):
                _add(component, -_dot(component, components[earlier]), components[earlier])
        energy = _dot(component, component)
        scale = 1 / np.sqrt(energy) if energy > floor else 0.0
        for at in range(len(component)):
            component[at] *= scale

"""The table of vote weightings."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Weighting:
    """How a neighbour's weight falls with its distance d, where u = d / bandwidth.

    inverse: d**-power. exponential: exp(-u**power / power). polynomial: (1 - u**power)**outer.
    The exponents are whole numbers from 1.
    """

    name: str
    family: Literal["uniform", "inverse", "exponential", "polynomial"]
    power: int = 1
    outer: int = 1

    def __post_init__(self) -> None:
        most_power = 2 if self.family == "exponential" else math.inf
        most_outer = 3 if self.family == "polynomial" else 1
        if not (1 <= self.power <= most_power and 1 <= self.outer <= most_outer):
            raise NotImplementedError(f"kernels/votes/ has no form for {self}.")

    @property
    def has_bandwidth(self) -> bool:
        return self.family in ("exponential", "polynomial")


WEIGHTINGS = {
    weighting.name: weighting
    for weighting in (
        Weighting("uniform", "uniform"),
        Weighting("inverse", "inverse", 1),
        Weighting("inverse_square", "inverse", 2),
        Weighting("gaussian", "exponential", 2),
        Weighting("tricube", "polynomial", 3, outer=3),
        Weighting("epanechnikov", "polynomial", 2),
        Weighting("triangular", "polynomial", 1),
        Weighting("exponential", "exponential", 1),
    )
}

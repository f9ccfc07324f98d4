"""The table of vote weightings."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Weighting:
    """How a neighbour's weight falls with its distance d, where u = d / bandwidth.

    inverse: d**-power. exponential: exp(-u**power / power). polynomial: (1 - u**power)**outer.
    """

    name: str
    family: Literal["uniform", "inverse", "exponential", "polynomial"]
    power: int = 0
    outer: int = 1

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

"""The table of vote weightings."""

from dataclasses import dataclass
from typing import Literal

# The (power, outer) that the kernels spell out for each family.
_FORMS = {
    "uniform": {(0, 1)},
    "inverse": {(1, 1), (2, 1)},
    "exponential": {(1, 1), (2, 1)},
    "polynomial": {(power, outer) for power in (1, 2, 3) for outer in (1, 3)},
}


@dataclass(frozen=True)
class Weighting:
    """How a neighbour's weight falls with its distance d, where u = d / bandwidth.

    inverse: d**-power. exponential: exp(-u**power / power). polynomial: (1 - u**power)**outer.
    """

    name: str
    family: Literal["uniform", "inverse", "exponential", "polynomial"]
    power: int = 0
    outer: int = 1

    def __post_init__(self) -> None:
        if (self.power, self.outer) not in _FORMS[self.family]:
            raise NotImplementedError(f"kernels/votes/weights.py has no form for {self}.")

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

"""What the blocks of one search pass on to each other. It affects speed, and never results."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Experience:
    n_rows: int = 0
    """Of the whole search."""
    n_queries: int = 0
    """That are being searched for together."""
    kinds: dict[int, str] = field(default_factory=dict)
    """For each round, the cheapest kind of sketch that has not yet let too many rows past."""
    debts: dict[int, float] = field(default_factory=dict)
    """For each round, how many rows too many that kind has lately let past, in blocks."""
    basis: np.ndarray | None = None
    """The directions of the "subspace" kind."""
    suits_a_tree: bool | None = None
    """None until a search is large enough to find out."""

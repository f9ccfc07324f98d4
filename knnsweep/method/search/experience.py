"""What the blocks of one search pass on to each other. It affects speed, and never results."""

from dataclasses import dataclass, field

import numpy as np

_QUERIES_REMEMBERED = 1000


@dataclass
class Experience:
    n_rows: int = 0
    """Of the whole search."""
    n_queries: int = 0
    """That are being searched for together."""
    n_asked: int = 0
    """Queries since these choices were last made anew."""
    first_kinds: dict[int, str] = field(default_factory=dict)
    kinds: dict[int, str] = field(default_factory=dict)
    """For each round, the cheapest kind of sketch that has not yet let too many rows past."""
    debts: dict[int, float] = field(default_factory=dict)
    """For each round, how many rows too many that kind has lately let past, in blocks."""
    basis: np.ndarray | None = None
    """The directions of the "subspace" kind."""
    suits_a_tree: bool | None = None
    """None until a search is large enough to find out."""

    def expect(self, n_queries: int) -> None:
        """A fitted model lives long, and hard queries in the past must not slow it for good."""
        self.n_queries, self.n_asked = n_queries, self.n_asked + n_queries
        if self.n_asked >= _QUERIES_REMEMBERED:
            self.kinds.update(self.first_kinds)
            self.n_asked, self.suits_a_tree = 0, None

"""Which rows are queries, and which training rows each may use."""

from typing import Literal, NamedTuple


class Holdout(NamedTuple):
    """One set of queries, scored as a whole. ``kind`` to ``inner`` identify it."""

    kind: Literal["test", "fold", "loo", "inner"]
    repeat: int
    fold: int
    inner: int
    n_queries: int
    n_pool: int
    """Training rows before ``train_size`` cuts them. Under "loo" the query is among them."""

"""A batch: searches that share one pass over the training rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnsweep.axes.metrics import Metric
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.spaces import Space
from knnsweep.method.splits import Split


class Measure(NamedTuple):
    """How distances are found in a space. Fields that do not apply are None."""

    metric: Metric
    search: str
    ridge: float | None = None
    hashes: tuple[int, int] | None = None
    """LSH tables and bits."""
    image_shape: tuple[int, int] | None = None


class Setting(NamedTuple):
    """What may differ between the lists of one pass. Only Minkowski lists differ in width."""

    p: float
    width: int
    shortlist: int = 0


class Batch(NamedTuple):
    """Every setting on every split. Slot ``setting * len(splits) + split`` is one search."""

    space: Space
    measure: Measure
    settings: tuple[Setting, ...]
    """Ascending."""
    splits: tuple[Split, ...]
    """Ascending, so each holdout's nested subsets are together."""
    searches: np.ndarray
    """The search number of each slot."""

    @property
    def width(self) -> int:
        return max(setting.width for setting in self.settings)

    @property
    def source(self) -> str:
        """The set that the queries come from."""
        return "test" if self.splits[0].holdout.kind == "test" else "train"

    @property
    def n_lists(self) -> int:
        """Lists for each query in the pass itself. Shortlists are cut from one."""
        return 1 if self.settings[0].shortlist else len(self.settings)

    @property
    def norms(self) -> tuple[Norm, ...]:
        """Of those lists, taken as Minkowski's."""
        return tuple(Norm(own.p, own.width, False) for own in self.settings[: self.n_lists])

    def wanted_depth(self, depth: int) -> int:
        """The length of each split's list, given the length that votes want."""
        longest = max(split.size for split in self.splits)
        return min(self.settings[-1].shortlist or depth, longest + 1)


class Scope(NamedTuple):
    """The one search that serves several splits. Their lists are sifted from its deeper list."""

    only: Split | None
    """If there is one holdout, its largest split, whose rows alone are searched."""
    tagged: bool
    """Whether the search itself bars rows that have the query's tag."""
    n_rows: int
    share: float
    """The least share of a query's rows in this search that a split admits."""

    @classmethod
    def of(cls, splits: Sequence[Split], n_train: int) -> "Scope":
        """``splits`` are ascending, so what the first and last share, all do."""
        first, smallest = splits[0].holdout, min(split.size for split in splits)
        if first == splits[-1].holdout:
            return cls(splits[-1], first.kind == "loo", splits[-1].size, smallest / splits[-1].size)
        if first.kind != "inner" and first.tagging == splits[-1].holdout.tagging:
            share = min(split.size / split.holdout.n_pool for split in splits)
            return cls(None, first.tagging is not None, n_train, share)
        return cls(None, False, n_train, smallest / n_train)

    def depth(self, wanted: int) -> int:
        """Deep enough that a random subset's list falls short about once in ten million."""
        rest = 1 - self.share
        enough = (wanted + 5.5 * math.sqrt(wanted * rest) + 8 * math.sqrt(rest)) / self.share
        return min(math.ceil(enough), self.n_rows + 1)

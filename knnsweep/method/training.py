"""Everything that a job needs to know about the data."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, field

import numpy as np

from knnsweep.method.memo import Memo
from knnsweep.method.reading import Reader
from knnsweep.method.splits import Splits

FITS_KEPT = 8


@dataclass(eq=False)
class Training:
    """The training rows, their targets and their splits. Travels to each worker once."""

    reader: Reader
    targets: np.ndarray
    """int32 class numbers, or float64 (rows, targets). Empty when only neighbours are wanted."""
    n_classes: int
    splits: Splits
    class_weights: np.ndarray | None = None
    """What a vote for each class is worth, where that is given in place of balancing."""
    finders: Memo = field(default_factory=lambda: Memo(0))
    """Prepared rows. Only one cell that is asked again and again keeps any."""
    fits: Memo = field(default_factory=lambda: Memo(FITS_KEPT))
    abandoned: bool = False
    """Set when the sweep has ended, since a thread cannot be stopped from outside."""

    def check_running(self) -> None:
        if self.abandoned:
            raise CancelledError


@dataclass(eq=False)
class Questions:
    """The set of rows that queries come from, with their true targets if those are known."""

    reader: Reader
    targets: np.ndarray | None = None

"""Where a result came from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Provenance:
    """What a result says of its data and its evaluation. Nothing here may hold a secret."""

    fingerprint: str
    """A digest of the data's content."""
    splits: str
    """A digest of the labels, the groups and the folds of repeat 0."""
    source: Any = None
    encoding: Any = None
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    """The keywords that are not axes, as JSON values. A splitter appears as "custom"."""
    truth: dict[str, np.ndarray] = field(default_factory=dict)
    """Class numbers or targets under "train" and "test", when predictions are kept."""
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    """Original row numbers under the same keys, where some rows were dropped."""

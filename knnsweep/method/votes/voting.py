"""The votes that a sweep holds on each list of neighbours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from knnsweep.axes.scores import SCORES
from knnsweep.axes.weightings import WEIGHTINGS
from knnsweep.kernels.votes.weights import FAMILIES, RULE, UNIFORM

ALL = 2**62
"""k="all" among whole numbers."""

# Extra rows under include_ties. A tie that runs past them costs a pass over the training rows.
_TIE_SLACK = 32
# Rough nanoseconds for one ballot at one k; classification is None.
_STEP_COSTS = {None: 4.0, "mean": 10.0, "median": 200.0, "linear": 800.0, "interpolate": 4.0}


def rule_of(ballot: Mapping[str, Any]) -> tuple[Any, ...]:
    """The fields of ``RULE`` for a ballot."""
    weighting, bandwidth = WEIGHTINGS[ballot["weights"]], ballot.get("bandwidth", 0.0)
    return (
        FAMILIES.index(weighting.family),
        weighting.power,
        weighting.outer,
        bandwidth,
        weighting.has_bandwidth and bandwidth == 0,
        ballot["include_ties"],
        ballot.get("class_weight") == "balanced",
    )


@dataclass(frozen=True, eq=False)
class Voting:
    """Every ballot at every k, and what is wanted of them."""

    ballots: Sequence[Mapping[str, Any]]
    ks: Sequence[float] | np.ndarray
    """Distinct, in any order; inf is "all"."""
    scores: Sequence[str]
    keep: Sequence[str]
    n_classes: int
    """0 for regression."""
    n_targets: int

    @cached_property
    def rules(self) -> np.ndarray:
        """Each ballot's ``RULE``."""
        return np.array([rule_of(ballot) for ballot in self.ballots], dtype=RULE)

    @cached_property
    def order(self) -> np.ndarray:
        """Votes are held in *columns* of ascending k. This gives each one's place in ``ks``."""
        return np.argsort(self.ks)

    @cached_property
    def column_ks(self) -> np.ndarray:
        return np.minimum(np.asarray(self.ks, dtype=float)[self.order], ALL).astype(np.int64)

    @cached_property
    def n_finite(self) -> int:
        return int((self.column_ks < ALL).sum())

    @cached_property
    def largest_k(self) -> int:
        """The largest finite k. Even k="all" needs the nearest row, which weights refer to."""
        return int(self.column_ks[: self.n_finite].max(initial=1))

    @cached_property
    def includes_ties(self) -> bool:
        return bool(self.rules["include_ties"].any())

    @cached_property
    def statistics(self) -> frozenset[str]:
        """The names of the sums that a tally gives."""
        names = {name for score in self.scores for name in SCORES[score].statistics}
        if self.n_classes:
            names |= {"vote_ties"} | ({"confusion"} & set(self.keep))
        return frozenset(names | {"n_test", "distance_ties"})

    @property
    def depth(self) -> int:
        """The length of list to search for."""
        return self.largest_k + 1 + _TIE_SLACK * self.includes_ties

    @cached_property
    def streams(self) -> bool:
        """Whether every query needs a pass over all the training rows."""
        joins = any(ballot.get("regressor") == "interpolate" for ballot in self.ballots)
        return joins or self.n_finite < len(self.ks)

    @cached_property
    def class_shapes(self) -> dict[str, tuple[int, ...]]:
        """The trailing shape of each statistic that is counted for each cell of a class vote."""
        by_class = (self.n_classes,)
        shapes = {"class_hits": by_class, "class_claims": by_class, "confusion": by_class * 2}
        shapes |= dict.fromkeys(("top5_hits", "log_losses", "squared_log_losses"), ())
        wanted = {name: shape for name, shape in shapes.items() if name in self.statistics}
        return {"hits": (), "vote_ties": (), **wanted}

    @cached_property
    def is_plain(self) -> bool:
        """Whether k equal votes pick a class, and only the hits are wanted."""
        rules = self.rules
        equal = (rules["family"] == UNIFORM) & ~rules["balanced"] & ~rules["include_ties"]
        return bool(
            self.n_classes and equal.all() and not self.keep and len(self.class_shapes) == 2
        )

    @property
    def bytes_per_search(self) -> int:
        """The size of one search's sums, without predictions."""
        by_class = sum(map(math.prod, self.class_shapes.values()))
        per_cell = by_class if self.n_classes else 5 * self.n_targets
        shared = 1 + self.largest_k + self.n_classes + 4 * self.n_targets
        return 8 * (len(self.ballots) * len(self.ks) * per_cell + shared)

    @cached_property
    def cost_per_list(self) -> float:
        """Rough nanoseconds, without passes over the training rows."""
        if self.is_plain:
            return 15 + 2.3 * self.largest_k
        steps = [_STEP_COSTS[ballot.get("regressor")] for ballot in self.ballots]
        per_k = float(np.dot(steps, np.where(self.rules["adaptive"], 4, 1)))
        per_row = 1.0 * len(self.ballots)
        return 20 + max(self.n_targets, 1) * (per_k * len(self.ks) + per_row * self.largest_k)

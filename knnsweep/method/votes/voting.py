"""The votes that a sweep holds on each list of neighbours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from knnsweep.axes.scores import SCORES
from knnsweep.axes.weightings import WEIGHTINGS
from knnsweep.kernels.votes.recording import TIE_BREAKS
from knnsweep.kernels.votes.weights import FAMILIES, RULE

ALL = 2**62
"""k="all" among whole numbers."""

# Extra rows under include_ties. A tie that runs past them costs a pass over the training rows.
_TIE_SLACK = 32
# Rough nanoseconds for one ballot at one k; classification is None.
_STEP_COSTS = {None: 4.0, "mean": 10.0, "median": 200.0, "linear": 800.0, "interpolate": 4.0}


def _rule_of(ballot: Mapping[str, Any]) -> tuple[Any, ...]:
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


_EQUAL_VOTES = _rule_of({"weights": "uniform", "include_ties": False})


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
        return np.array([_rule_of(ballot) for ballot in self.ballots], dtype=RULE)

    @cached_property
    def tie_breaks(self) -> np.ndarray:
        """Each ballot's place in ``TIE_BREAKS``."""
        return np.array([TIE_BREAKS.index(ballot["tie_break"]) for ballot in self.ballots])

    @cached_property
    def shared_rules(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rules of class votes, and the ballot at each (rule, tie-break) or -1."""
        numbers: dict[tuple[Any, ...], int] = {}
        rule_of = [numbers.setdefault(_rule_of(ballot), len(numbers)) for ballot in self.ballots]
        ballots = np.full((len(numbers), len(TIE_BREAKS)), -1)
        ballots[rule_of, self.tie_breaks] = range(len(self.ballots))
        return np.array(list(numbers), dtype=RULE), ballots

    @cached_property
    def order(self) -> np.ndarray:
        """Votes are held in *columns* of ascending k. This gives each one's place in ``ks``."""
        return np.asarray(self.ks).argsort()

    @cached_property
    def ks_ascend(self) -> bool:
        return self.order.tolist() == list(range(len(self.ks)))

    @cached_property
    def column_ks(self) -> np.ndarray:
        return np.minimum(np.asarray(self.ks, dtype=float)[self.order], ALL).astype(np.int64)

    @cached_property
    def n_finite(self) -> int:
        return int(self.column_ks.searchsorted(ALL))

    @cached_property
    def largest_k(self) -> int:
        """The largest finite k. Even k="all" needs the nearest row, which weights refer to."""
        return int(self.column_ks[self.n_finite - 1]) if self.n_finite else 1

    @cached_property
    def includes_ties(self) -> bool:
        return any(ballot["include_ties"] for ballot in self.ballots)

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
        interpolates = any(ballot.get("regressor") == "interpolate" for ballot in self.ballots)
        return interpolates or self.n_finite < len(self.ks)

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
        only_hits = not self.keep and list(self.class_shapes) == ["hits", "vote_ties"]
        equal_votes = all(_rule_of(ballot) == _EQUAL_VOTES for ballot in self.ballots)
        return self.n_classes > 0 and only_hits and equal_votes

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

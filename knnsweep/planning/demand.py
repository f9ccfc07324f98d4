"""What the votes of a grid ask of each list of neighbours."""

from collections import Counter
from typing import NamedTuple

from knnsweep.method.votes.voting import Voting
from knnsweep.planning.cells import Cells


class Demand(NamedTuple):
    """What the last step of a job asks for."""

    depth: int
    nanoseconds_per_list: float = 0.0
    bytes_per_search: int = 0
    bytes_per_answer: int = 0
    """For each search and query, when predictions or lists are kept."""
    streams: int = 0
    """Votes for which every query reads every training row."""
    planes: int = 0
    """Local linear fits on each list."""


def voting_of(cells: Cells) -> Voting:
    problem, options = cells.problem, cells.problem.options
    n_classes = len(problem.classes)
    return Voting(
        cells.ballots, cells.ks, options.scores, options.keep, n_classes, problem.n_targets
    )


def demand_of(voting: Voting, bytes_per_answer: int) -> Demand:
    regressors = Counter(ballot.get("regressor") for ballot in voting.ballots)
    # A median sorts the rows that the other votes only add up.
    streams = regressors.total() + 4 * regressors["median"] if voting.streams else 0
    return Demand(
        depth=voting.depth,
        nanoseconds_per_list=voting.cost_per_list,
        bytes_per_search=voting.bytes_per_search,
        bytes_per_answer=bytes_per_answer,
        streams=streams,
        planes=regressors["linear"] * len(voting.ks),
    )

"""How a workload is measured: answers first, then the best of alternating runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.table import Row, figure

MOST_ROUNDS = 9
SECONDS_PER_RACE = 1.5
SPIN_DOWN_SECONDS = 0.05


class Disagreement(Exception):
    """knnsweep and a peer gave different answers, so their times cannot be compared."""


def require(agrees, what):
    if not agrees:
        raise Disagreement(what)


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[], object]
    check: Callable[[], None]
    """Compares the peer's answers with knnsweep's, which also warms the peer up."""
    share: float = 1.0
    """The part of the workload that `run` does. Its time is scaled up from that."""


@dataclass(frozen=True)
class Race:
    ours: Callable[..., object]
    peers: list[Peer]


@dataclass(frozen=True)
class Comparison:
    """A workload whose result is the fastest peer's time over knnsweep's."""

    name: str
    description: str
    target: float | None
    prepare: Callable[[], Race]

    def check(self):
        return f"agrees with {', '.join(peer.name for peer in self.checked_race().peers)}"

    def checked_race(self):
        race = self.prepare()
        for peer in race.peers:
            peer.check()
        return race

    def measure(self):
        try:
            ours, peer, theirs = run_race(self.checked_race())
        except Disagreement as reason:
            return Row(self.name, self.description, "", "", f"answers differ: {reason}", "", False)
        scaled = f" (scaled from {peer.share:.2%})" if peer.share < 1 else ""
        return Row(
            self.name,
            self.description,
            ours=f"{figure(ours)} s",
            peer=f"{peer.name} {figure(theirs)} s{scaled}",
            result=f"{figure(theirs / ours)}x",
            target=f"{self.target:.3g}x" if self.target else "",
            met=theirs / ours >= self.target if self.target else None,
        )


@dataclass(frozen=True)
class Budget:
    """A workload with no peer, whose result must stay under a limit."""

    name: str
    description: str
    limit: float
    unit: str
    spend: Callable[[], float]

    def check(self):
        self.spend()
        return "runs"

    def measure(self):
        spent = self.spend()
        result, limit = f"{figure(spent)} {self.unit}", f"{self.limit:g} {self.unit}"
        return Row(self.name, self.description, result, "", result, limit, spent <= self.limit)


def run_race(race):
    """knnsweep's best time, the fastest peer, and its best time for the whole workload."""
    race.ours()
    started = time.perf_counter()
    ours, theirs = float("inf"), dict.fromkeys(race.peers, float("inf"))
    for finished in range(1, MOST_ROUNDS + 1):
        ours = min(ours, seconds(race.ours))
        theirs = {peer: min(best, seconds(peer.run) / peer.share) for peer, best in theirs.items()}
        fastest = min(theirs, key=theirs.get)
        theirs = {peer: best for peer, best in theirs.items() if best < 2 * theirs[fastest]}
        if finished >= 2 and time.perf_counter() - started > SECONDS_PER_RACE:
            break
    return ours, fastest, theirs[fastest]


def seconds(run):
    # OpenMP and BLAS threads spin for a moment after their work, and would slow the next runner.
    time.sleep(SPIN_DOWN_SECONDS)
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def best_seconds(run, rounds=3):
    run()
    return min(seconds(run) for _ in range(rounds))

"""What a cluster adds, how work scales, start-up time and peak memory."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from benchmarks import speed
from benchmarks.clusters import process_client
from benchmarks.commands import (
    KNNSWEEP,
    compile_sources,
    output_of,
    peak_gigabytes,
    scratch_folder,
)
from benchmarks.table import Row, figure
from benchmarks.timing import (
    Budget,
    Peer,
    Race,
    best_seconds,
    require,
    run_race,
    seconds,
)

HEADLINES = {workload.name: workload for workload in speed.WORKLOADS}
SCALING = 1.8
USPS_COMMAND = "run usps --k 1..100 --pca 1..256 --tie-break nearest,random -o"


def require_same(*results):
    answers = [own.accuracy if isinstance(own, xr.Dataset) else own[1] for own in results]
    require(np.array_equal(*answers), "the answers differ")


@dataclass(frozen=True)
class Scaling:
    """A headline workload on one worker process and on two, in turn."""

    headline: str
    description = "on two worker processes"

    @property
    def name(self):
        return f"{self.headline}-scaling"

    def check(self):
        run = HEADLINES[self.headline].prepare().ours
        require_same(run(client=process_client(1)), run(client=process_client(2)))
        return "agrees with one worker"

    def measure(self):
        self.check()
        run, times = HEADLINES[self.headline].prepare().ours, {1: [], 2: []}
        for workers in (1, 2, 1, 2):
            times[workers].append(best_seconds(partial(run, client=process_client(workers)), 2))
        one, two = min(times[1]), min(times[2])
        cells = f"{figure(two)} s", f"one worker {figure(one)} s", f"{figure(one / two)}x"
        return Row(self.name, self.description, *cells, f"{SCALING}x", one / two >= SCALING)


@dataclass(frozen=True)
class ClusterOverhead:
    """A running cluster may add a quarter of the time on threads, or 0.3 s."""

    headline: str
    description = "on a running LocalCluster of two processes"

    @property
    def name(self):
        return f"{self.headline}-cluster"

    def checked_race(self):
        threads = HEADLINES[self.headline].prepare().ours
        cluster = partial(threads, client=process_client(2))
        peer = Peer("threads", threads, lambda: require_same(cluster(), threads()))
        peer.check()
        return Race(cluster, [peer])

    def check(self):
        return f"agrees with {self.checked_race().peers[0].name}"

    def measure(self):
        cluster, _, threads = run_race(self.checked_race())
        added, allowed = cluster - threads, max(0.25 * threads, 0.3)
        times = f"{figure(cluster)} s", f"threads {figure(threads)} s"
        limits = f"{added:+.2f} s", f"{allowed:+.2f} s"
        return Row(self.name, self.description, *times, *limits, added <= allowed)


def warm_seconds(*arguments):
    compile_sources()
    return best_seconds(partial(output_of, *KNNSWEEP, *arguments))


def first_run_seconds():
    compile_sources()
    empty = str(scratch_folder())
    return seconds(partial(output_of, *KNNSWEEP, "run", "digits", NUMBA_CACHE_DIR=empty))


def usps_gigabytes():
    return peak_gigabytes(*KNNSWEEP, *USPS_COMMAND.split(), scratch_folder() / "usps.zarr")


WORKLOADS = [
    Budget("help", "`knnsweep --help`", 0.3, "s", partial(warm_seconds, "--help")),
    Budget("digits", "`knnsweep run digits`", 4, "s", partial(warm_seconds, "run", "digits")),
    Budget("digits-first", "the same, compiling its kernels", 25, "s", first_run_seconds),
    Budget("memory", f"`knnsweep {USPS_COMMAND} usps.zarr`", 1.5, "GB", usps_gigabytes),
    *map(Scaling, ("S2", "S5")),
    *map(ClusterOverhead, HEADLINES),
]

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
    Comparison,
    Peer,
    Race,
    best_seconds,
    require,
    run_race,
    seconds,
)

HEADLINES = {workload.name: workload for workload in speed.WORKLOADS}
USPS_COMMAND = "run usps --k 1..100 --pca 1..256 --tie-break nearest,random -o"


def placement_race(name, client, other_name, other_client):
    """One headline workload, run in two places."""
    run = HEADLINES[name].prepare().ours
    ours, other = partial(run, client=client), partial(run, client=other_client)

    def answer(result):
        return result.accuracy if isinstance(result, xr.Dataset) else result[1]

    def check():
        require(np.array_equal(answer(ours()), answer(other())), "the answers differ")

    return Race(ours, [Peer(other_name, other, check)])


def scaling_race(name):
    return placement_race(name, process_client(2), "one worker", process_client(1))


@dataclass(frozen=True)
class ClusterOverhead:
    """A running cluster may add a quarter of the time on threads, or 0.3 s."""

    headline: str
    description = "on a running LocalCluster of two processes"

    @property
    def name(self):
        return f"{self.headline}-cluster"

    def checked_race(self):
        race = placement_race(self.headline, process_client(2), "threads", None)
        race.peers[0].check()
        return race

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
    *(
        Comparison(f"{name}-scaling", "on two worker processes", 1.8, partial(scaling_race, name))
        for name in ("S2", "S5")
    ),
    *map(ClusterOverhead, HEADLINES),
]

"""The Markdown table, and the machine that it was measured on."""

import os
import platform
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import llvmlite.binding
import numba
from threadpoolctl import threadpool_info

HEADER = "| Name | Workload | knnsweep | Peer | Result | Target | Met |\n" + "|---" * 7 + "|"
PACKAGES = ("numba", "numpy", "scipy", "faiss-cpu", "scikit-learn", "scikit-learn-intelex")


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool | None

    def __str__(self):
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        cells = [self.name, self.description, self.ours, self.peer, self.result, self.target, met]
        return f"| {' | '.join(cells)} |"


def figure(value):
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def describe_machine():
    kernels = {
        f"{Path(pool['filepath']).parent.name}: {pool['architecture']}"
        for pool in threadpool_info()
        if "architecture" in pool
    }
    versions = {f"{d.name} {d.version}" for d in distributions() if d.name in PACKAGES}
    return (
        f"{os.cpu_count()} cores of {processor()}; numba compiled for "
        f"{numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()}; "
        f"OpenBLAS kernels ({', '.join(sorted(kernels))}).\n"
        f"Python {platform.python_version()}, {', '.join(sorted(versions))}."
    )


def processor():
    if platform.system() != "Linux":
        return platform.processor()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.machine())

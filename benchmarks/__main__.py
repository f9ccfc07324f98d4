"""Run workloads beside their peers and print a Markdown table."""

import argparse
import os
import sys
from fnmatch import fnmatch
from pathlib import Path


def main():
    choose_blas_kernels()
    from benchmarks import breadth, methods, scale, speed, system
    from benchmarks.table import HEADER, describe_machine

    groups = {
        "speed": speed.WORKLOADS,
        "gridsearch": speed.GRID_SEARCHES,
        "system": system.WORKLOADS,
        "methods": methods.WORKLOADS,
        "breadth": breadth.WORKLOADS,
        "scale": scale.WORKLOADS,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=["speed"],
        metavar="NAME",
        help=f"all, a group ({', '.join(groups)}), or a workload, where * matches any text",
    )
    parser.add_argument("--list", action="store_true", help="name the workloads and stop")
    parser.add_argument("--check", action="store_true", help="compare answers, time nothing")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if not find(name, groups)]:
        parser.error(f"no workload is called {unknown[0]}; see `all --list`")
    chosen = [workload for name in arguments.names for workload in find(name, groups)]
    if arguments.list:
        for workload in chosen:
            print(f"{workload.name:28}{workload.description}")
    elif arguments.check:
        for workload in chosen:
            print(f"{workload.name:28}{workload.check()}", flush=True)
    else:
        print(HEADER)
        for workload in chosen:
            print(workload.measure(), flush=True)
        print(f"\n{describe_machine()}")


def find(name, groups):
    return [
        workload
        for group, workloads in groups.items()
        for workload in workloads
        if name in ("all", group) or fnmatch(workload.name, name)
    ]


def choose_blas_kernels():
    """FAISS's old OpenBLAS does not know recent CPUs, and would lose for that reason alone.

    OpenBLAS reads this when it loads, so it must be set before numpy is imported.
    """
    if sys.platform == "linux" and "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ.pop("OPENBLAS_L2_SIZE", None)
        os.environ["OPENBLAS_CORETYPE"] = os.environ.get("BENCHMARK_CORETYPE", "SkylakeX")


if __name__ == "__main__":
    main()

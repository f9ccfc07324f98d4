"""A process of its own for measuring memory.

tracemalloc counts every thread, and those of a cluster that another test has left open allocate
hundreds of kilobytes at any moment.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def run_alone(function, cases):
    """What a module-level function gives for each case, in a process where nothing else runs."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return list(process.map(function, cases))

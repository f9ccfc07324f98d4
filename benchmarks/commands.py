"""Whole commands, each in a process of its own."""

import atexit
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import knnsweep

KNNSWEEP = [sys.executable, "-m", "knnsweep"]


def scratch_folder():
    folder = tempfile.TemporaryDirectory(prefix="knnsweep-benchmark-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def compile_sources():
    """An installed package has its bytecode. A checkout may not, and would start slower."""
    compileall.compile_dir(Path(knnsweep.__file__).parent, quiet=1)


def output_of(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def peak_gigabytes(*command):
    """The most resident memory that a command and its children held at one time."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{command} failed with status {process.returncode}")
    return peak / 1e9

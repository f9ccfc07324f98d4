"""Starting programs for a test, and ending exactly those afterwards."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import yaml

BIN = Path(sys.executable).parent
EXAMPLES = Path(__file__).parents[2] / "cluster"
PATIENCE_SECONDS = 300  # only a failing test waits this long
NO_KNNSWEEP = {"__init__": "raise ModuleNotFoundError('No module named knnsweep')"}


class Processes:
    """Programs in process groups of their own, with their output in files."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *command, env=None, cwd=None):
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **(env or {})},
                cwd=cwd,
                start_new_session=True,
            )
        process.output = lambda: log.read_text(errors="replace")
        self.started.append(process)
        return process

    def worker(self, address, *flags, under=(), host="127.0.0.1", **options):
        flags = (f"--host={host}", "--nthreads=1", "--no-nanny", "--no-dashboard", *flags)
        return self.start(*under, BIN / "dask", "worker", address, *flags, **options)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in reversed(self.started):
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(f"--- {' '.join(process.args)}\n{process.output()[-3000:]}")  # shown on failure


def succeeds(process):
    """Wait for a process to end cleanly, and return its output."""
    assert process.wait(PATIENCE_SECONDS) == 0, process.output()
    assert "Traceback" not in process.output()
    return process.output()


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def other_knnsweep(**modules):
    """The environment of a process that finds these modules in place of knnsweep's."""
    package = Path("other/knnsweep").absolute()
    package.mkdir(parents=True)
    for name, text in {"__init__": "", **modules}.items():
        (package / f"{name}.py").write_text(text)
    return {"PYTHONPATH": os.fspath(package.parent)}


def in_background(function, *arguments, **keywords):
    """A future of a call, which cannot keep the test run from ending."""
    future = Future()

    def call():
        try:
            future.set_result(function(*arguments, **keywords))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


def cluster_file(kind, **changes):
    """The shipped example for a kind of cluster, cut down to this machine and its loopback."""
    small = {"cores": 1, "memory": "2GB", "interface": "lo"}
    settings = yaml.safe_load((EXAMPLES / f"{kind}.yaml").read_text()) | small
    if "max_jobs" in settings:
        settings["max_jobs"] = 2
    file = Path(f"{kind}.yaml")
    file.write_text(yaml.safe_dump(settings | changes))
    return file

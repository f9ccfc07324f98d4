import signal
import subprocess
import sys
import time

import psutil
import pytest

import knnsweep as ks
from knnsweep.results.parts import PARTS

# About a minute of work, in many small searches.
LONG_SWEEP = "run digits --p 0.1..0.9:0.1 --scale standard --repeats 15 --threads 1 -o result.zarr"


def wait_for(pattern, process, folder):
    deadline = time.monotonic() + 180
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, f"no {pattern} was written"
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("number", "flags", "awaited"),
    [
        (signal.SIGINT, "", ".zmetadata"),
        pytest.param(signal.SIGTERM, "--workers 2", f"{PARTS}/*.npz", marks=pytest.mark.slow),
    ],
)
def test_a_signal_says_how_to_resume_and_leaves_no_process(number, flags, awaited, tmp_path):
    command = [sys.executable, "-m", "knnsweep", *LONG_SWEEP.split(), *flags.split()]
    with psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(awaited, process, tmp_path / "result.zarr")
            children = process.children(recursive=True)
            process.send_signal(number)
            _, said = process.communicate(timeout=30)
        finally:
            if process.poll() is None:
                process.kill()
    assert process.returncode == 128 + number
    assert said.splitlines()[-1].endswith("result.zarr. Run the same command to resume.")
    assert "Traceback" not in said
    _, alive = psutil.wait_procs(children, timeout=5)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    status = ks.open_results(tmp_path / "result.zarr").status
    assert (status == "missing").any()


@pytest.mark.parametrize("line", ["plan digits -o result.zarr", "summary result.zarr"])
def test_a_command_that_saves_nothing_speaks_of_no_saved_work(knnsweep, line, monkeypatch):
    for home in ("knnsweep.datasets.loading.load", "knnsweep.results.store.open_results"):
        monkeypatch.setattr(home, lambda *_: signal.raise_signal(signal.SIGINT))
    outcome = knnsweep(line)
    assert (outcome.status, outcome.err) == (130, "Stopped.\n")

"""Kill the client, the scheduler or a worker at seeded moments, and check that nothing is lost.

Run with `python -m benchmarks.faults`. Every process is its own, and listens on loopback.
"""

import argparse
import io
import random
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import redirect_stdout, suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import xarray as xr

import knnsweep as ks
from tests.clusters.processes import BIN, PATIENCE_SECONDS, Processes, succeeds, until

VICTIMS = ("client", "scheduler", "worker", "client while writing")
SETTINGS = {
    "k": [1, 2, 5, 9],
    "p": [1, 1.5, 2],
    "pca": [8, 16],
    "tie_break": ["nearest", "random"],
    "cv": [3],
    "scores": ["accuracy", "log_loss"],
    "keep": ["confusion", "predictions"],
}
COUNTS = ("accuracy", "vote_ties", "distance_ties", "confusion")


class Trial:
    """One command, run again and again on a cluster that keeps failing."""

    def __init__(self, processes, rows, seed):
        self.processes, self.folder, self.random = processes, processes.folder, random.Random(seed)
        self.counts = Counter()
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(rows, 24))
        y = (X[:, :4] + generator.normal(size=(rows, 4))).argmax(axis=1)
        np.savez(self.folder / "data.npz", X=X, y=y)
        self.expected = ks.sweep(X, y, progress=False, **SETTINGS | {"cv": SETTINGS["cv"][0]})
        self.client = self.scheduler = None
        self.workers, self.done = [], False

    @property
    def store(self):
        return self.folder / f"result-{self.counts['sweeps finished']}.zarr"

    def strike(self, victim):
        """Kill ``victim`` during a sweep. A sweep that ends first is checked and started anew."""
        while True:
            self.start()
            if victim in ("client", "scheduler"):
                self.await_save()
            deadline = time.monotonic() + self.random.uniform(0, 4)
            while self.client.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            if victim == "client while writing":
                self.await_write()
            if self.client.poll() is None:
                break
            self.finish()
        if victim == "worker":
            kill(self.workers.pop(self.random.randrange(len(self.workers))))
            self.workers.append(self.start_worker())
        elif victim == "scheduler":
            kill(self.scheduler)
            if self.client.wait(PATIENCE_SECONDS):
                assert "Lost the connection" in self.client.output(), self.client.output()
        else:
            kill(self.client)
        self.counts[f"kills of the {victim}"] += 1
        if self.client.poll() is not None:
            self.check_partial()
            self.client = None

    def start(self):
        """Bring up whatever is down, and return once the client has the store open."""
        if self.client is not None:
            return
        file = self.folder / "scheduler.json"
        if self.scheduler is None or self.scheduler.poll() is not None:
            while self.workers:
                kill(self.workers.pop())
            file.unlink(missing_ok=True)
            loopback = ("--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0")
            self.scheduler = self.processes.start(
                BIN / "dask", "scheduler", *loopback, "--no-dashboard", "--scheduler-file", file
            )
            until(lambda: file.exists() and file.stat().st_size)
        # The number of workers decides how the queries are cut.
        wanted = self.random.randint(1, 3)
        while len(self.workers) > wanted:
            kill(self.workers.pop())
        self.workers += [self.start_worker() for _ in range(wanted - len(self.workers))]

        flags = [f"--{n.replace('_', '-')}={','.join(map(str, v))}" for n, v in SETTINGS.items()]
        command = ("run", self.folder / "data.npz", *flags, "--scheduler", file, "-o", self.store)
        before = self.requested()
        self.client = self.processes.start(BIN / "knnsweep", *command)
        until(lambda: self.requested() != before or self.client.poll() is not None)

    def start_worker(self):
        return self.processes.worker(f"--scheduler-file={self.folder / 'scheduler.json'}")

    def requested(self):
        return [path.stat().st_mtime_ns for path in self.store.glob("_knnsweep/requests/*")]

    def await_save(self):
        """So that there is work to lose, however slow the machine."""
        parts = self.store / "_knnsweep" / "parts"
        before = set(parts.glob("*"))
        until(lambda: set(parts.glob("*")) - before or self.client.poll() is not None)

    def await_write(self):
        """Return in the middle of a write to the store, or when the client has ended."""
        drafts = self.store / "_knnsweep" / "scratch"
        seen, to_pass = set(drafts.iterdir()), self.random.choice([0, 0, 3, 10, 20])
        most = len(seen) + to_pass
        while self.client.poll() is None and len(seen) <= most:
            seen.update(drafts.iterdir())

    def check_partial(self):
        """What a stopped sweep shows is right, and includes all that it showed before."""
        stored = ks.open_results(self.store)
        done = stored.status == "done"
        assert (done >= self.done).all(), "a finished cell was lost"
        self.done = done
        self.compare(stored)
        has_parts = any(self.store.glob("_knnsweep/parts/*"))
        self.counts["stores checked part-way"] += has_parts and not done.all()
        # A kill may leave the view without its metadata. It may never leave a wrong one.
        with suppress(FileNotFoundError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to open Zarr store with consolidated")
            self.compare(xr.open_zarr(self.store).load())

    def compare(self, result):
        done = result.status == "done"
        for name in COUNTS:
            xr.testing.assert_equal(result[name].where(done), self.expected[name].where(done))
        losses = result.log_loss.where(done), self.expected.log_loss.where(done)
        xr.testing.assert_allclose(*losses, rtol=1e-12, atol=0)

    def finish(self):
        self.start()
        succeeds(self.client)
        for result in (ks.open_results(self.store), xr.open_zarr(self.store).load()):
            assert (result.status == "done").all()
            self.compare(result)
            xr.testing.assert_equal(result.predictions, self.expected.predictions)
        self.counts["sweeps finished"] += 1
        self.client, self.done = None, False


def kill(process):
    process.kill()
    process.wait()


def survive(folder, kills, rows, seed):
    """Counts of what happened. Any difference from an undisturbed sweep raises."""
    with redirect_stdout(io.StringIO()), Processes(folder) as processes:
        trial = Trial(processes, rows, seed)
        for number, victim in enumerate(islice(cycle(VICTIMS), kills), start=1):
            trial.strike(victim)
            print(f"{number}/{kills}: killed the {victim}", file=sys.stderr)
        trial.finish()
    return trial.counts


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--rows", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as folder:
        counts = survive(Path(folder), **vars(parser.parse_args()))
    for what, count in sorted(counts.items()):
        print(f"{count:4} {what}")
    print("Every result equals that of an undisturbed sweep.")


if __name__ == "__main__":
    main()

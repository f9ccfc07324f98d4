import os
import time

import xarray as xr

from knnsweep.results import lease
from knnsweep.results.folder import Folder
from knnsweep.results.lease import LEASES, leased
from knnsweep.results.store import recording
from tests.results.scripted import finish, sweep_of


def test_a_held_lease_is_renewed_and_keeps_others_out(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.0)
    folder = Folder(tmp_path)
    with leased(folder) as first:
        time.sleep(1.2)
        with leased(folder, wait=False) as second:
            assert first.held
            assert second is None
    with leased(folder, wait=False) as second:
        assert second.held


def test_the_lease_of_a_dead_run_expires(tmp_path):
    folder = Folder(tmp_path)
    folder.write(f"{LEASES}/dead", b"held")
    with leased(folder, wait=False) as taken:
        assert taken is None
    os.utime(tmp_path / LEASES / "dead", (0, time.time() - lease.LEASE_SECONDS - 1))
    with leased(folder, wait=False) as taken:
        assert taken.held
    assert folder.names(LEASES) == []


def test_the_view_never_opens_with_chunks_of_another_grid(tmp_path, monkeypatch):
    with recording(tmp_path, *sweep_of(k=[1, 2, 3])) as ledger:
        expected, seen = finish(ledger).accuracy, []
    write = Folder.write

    def write_and_look(self, key, content, durable=False):
        write(self, key, content, durable)
        try:
            view = xr.open_zarr(tmp_path, consolidated=(tmp_path / ".zmetadata").exists())
        except FileNotFoundError:
            seen.append(None)
        else:
            seen.append(view.k.values.tolist())
            xr.testing.assert_equal(view.accuracy.sortby("k").load(), expected)

    monkeypatch.setattr(Folder, "write", write_and_look)
    with recording(tmp_path, *sweep_of(k=[3, 2, 1])):
        pass
    assert None in seen
    assert (seen[0], seen[-1]) == ([1, 2, 3], [3, 2, 1])


def test_a_writer_that_stalled_past_its_lease_starts_again(tmp_path, monkeypatch):
    write, monotonic = Folder.write, time.monotonic

    def stall_once(self, key, content, durable=False):
        write(self, key, content, durable)
        if key == "accuracy/0":
            # Meanwhile another run wrote its own chunk there.
            write(self, key, b"of another grid")
            monkeypatch.setattr(Folder, "write", write)
            monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 60)

    monkeypatch.setattr(Folder, "write", stall_once)
    with recording(tmp_path, *sweep_of()) as ledger:
        result = finish(ledger)
    assert Folder.write is write
    xr.testing.assert_identical(xr.open_zarr(tmp_path).load(), result)

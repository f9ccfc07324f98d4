import os
from pathlib import Path

import dask
import pytest


@pytest.fixture(scope="session")
def require():
    """Skip when data or a server is absent, except under CI, which must have everything."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared_data(require):
    folder = os.environ.get("KNNSWEEP_DATA")
    require(folder and Path(folder).is_dir(), "KNNSWEEP_DATA names no folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def two_workers():
    """A client of two worker processes. It is not dask's default, so pass it as `client=`."""
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def count_calls(monkeypatch):
    """Returns the list of the arguments of each later call of a function."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or function(*args))
        return calls

    return watch


@pytest.fixture
def one_thread():
    with dask.config.set(num_workers=1):
        yield

import dask
import pytest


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

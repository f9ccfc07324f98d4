from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and a working directory of the test's own."""
    monkeypatch.setenv("KNNSWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def to_file(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return to_file


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `site`. `requests` lists the paths that were asked for."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(Handler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        running.requests, running.url = requests, f"http://127.0.0.1:{running.server_port}"
        yield running
        running.shutdown()


@pytest.fixture
def birds():
    """A table with fractions, whole numbers, text and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "wing": rng.normal(0, 30, 24).round(2),
            "mass": rng.integers(900, 4000, 24),
            "island": np.tile(["North Rock", "Île", "South"], 8),
            "kind": np.tile(["gull", "tern"], 12),
        }
    )
    frame.loc[3, "wing"] = np.nan
    frame.loc[5, "island"] = None
    return frame


@pytest.fixture
def bird_features(birds):
    one_hot = pd.get_dummies(birds["island"], dtype=float)
    one_hot[birds["island"].isna()] = np.nan
    return np.column_stack([birds["wing"], birds["mass"], one_hot])

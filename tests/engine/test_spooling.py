import pickle
import tempfile

import numpy as np

import knnsweep as ks
from knnsweep.datasets.rows import as_rows
from knnsweep.engine.spooling import SpooledRows


def test_spooled_rows_travel_as_an_address(tmp_path):
    X = np.asfortranarray(np.random.default_rng(0).random((3000, 500)).astype(np.float16))
    sent = pickle.dumps(SpooledRows(as_rows(X), tmp_path / "features"))
    assert len(sent) < 1000
    np.testing.assert_array_equal(pickle.loads(sent).read(2000, 2500), X[2000:2500])


def test_a_local_cluster_leaves_no_copy_of_the_features(two_workers, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    X = np.random.default_rng(0).random((3000, 100))
    rows = ks.neighbors(X, X[:50], 3, client=two_workers)[1]
    np.testing.assert_array_equal(rows, ks.neighbors(X, X[:50], 3)[1])
    assert list(tmp_path.iterdir()) == []

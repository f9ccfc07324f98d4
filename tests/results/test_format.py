"""Stores that earlier versions wrote. A change that breaks one needs a new format version."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import knnsweep as ks
from knnsweep.results.ledger import Ledger
from knnsweep.results.provenance import FORMAT_VERSION

# Each archive is the store that `sweep_into` wrote under that version.
ARCHIVES = Path(__file__).with_name("stores")
X = np.arange(90.0).reshape(30, 3) ** 2 % 31
Y = np.array(["low", "high"])[(X[:, 0] + X[:, 1] > 28).astype(int)]


def sweep_into(store):
    keep = ["confusion", "predictions"]
    return ks.sweep(X, Y, k=[1, 2, 3], pca=[2, None], cv=2, keep=keep, store=store)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_each_version_opens_and_resumes(tmp_path, monkeypatch, version):
    shutil.unpack_archive(ARCHIVES / f"version-{version}.zip", tmp_path)
    fresh = sweep_into(None).drop_vars("seconds")
    monkeypatch.setattr(Ledger, "add", lambda *_: pytest.fail("a saved search was run again"))
    for stored in (xr.open_zarr(tmp_path).load(), ks.open_results(tmp_path), sweep_into(tmp_path)):
        xr.testing.assert_allclose(stored.drop_vars("seconds"), fresh, rtol=1e-12)

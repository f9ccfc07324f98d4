from unittest.mock import Mock

import numpy as np
import pytest
from distributed import Client, LocalCluster

import knnsweep as ks

X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2


def test_only_a_sweep_that_makes_sense_waits_for_a_worker(monkeypatch):
    class Waited(Exception):
        pass

    monkeypatch.setattr("knnsweep.clusters.checks.wait_for_workers", Mock(side_effect=Waited))
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **loopback) as cluster, Client(cluster) as client:
        with pytest.raises(ks.InputError, match="p applies to no cell"):
            ks.sweep(X, y, metric="cosine", p=1, client=client)
        with pytest.raises(ks.InputError, match="k=99 needs more rows"):
            ks.sweep(X, y, k=99, client=client)
        with pytest.raises(Waited):
            ks.sweep(X, y, p=1, client=client)

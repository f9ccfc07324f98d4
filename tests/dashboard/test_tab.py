import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client, LocalCluster

import knnsweep as ks
from knnsweep.dashboard import attach, feed
from knnsweep.dashboard.scores import leading_scores
from knnsweep.engine.events import Event
from tests.analysis.handmade import random_result, result_of
from tests.browsing import RENDERED, browsing


@contextmanager
def local_client(dashboard, **scheduler):
    with (
        LocalCluster(
            n_workers=1,
            processes=False,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": dashboard, **scheduler},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def event(kind, done=0, result=None, message=""):
    def snapshot():
        assert result is not None, "no snapshot should be taken here"
        return result

    return Event(kind=kind, sweep="one", done=done, total=4, message=message, snapshot=snapshot)


def test_the_leading_scores_rank_what_is_there_and_stay_small():
    shown = leading_scores(
        result_of([[0.5, np.nan], [0.7, 0.6]], k=[np.inf, 1], p=[1, 2], n_test=21)
    )
    assert shown["rows"][0] == ["1", "1", "0.7 ± 0.1"] and len(shown["rows"]) == 3
    assert shown["curves"][0]["scale"]["words"] == ["1", "all"]
    assert shown["curves"][0]["scores"] == [0.7, 0.5]
    assert leading_scores(result_of([np.nan] * 2, k=[1, 2]))["rows"] == []
    assert len(repr(leading_scores(random_result(k=range(1, 50_000))))) < 20_000


def test_without_a_dashboard_no_scores_are_ever_built():
    snapshots = []
    with local_client(dashboard=False) as client:
        listener = attach(client)
        for kind in ("started", "progress", "finished"):
            listener(Event(kind, "one", 1, 1, "", lambda: snapshots.append(1)))
        assert client.cluster.scheduler.plugins["knnsweep_tab"].sweeps["one"]["kind"] == "started"
    assert snapshots == []


def test_a_real_sweep_leaves_its_best_cells_on_the_scheduler():
    with local_client(dashboard=True) as client:
        for k in ([1, 200], [200, 3]):
            ks.sweep(ks.load("digits"), k=k, client=client)
        states = client.cluster.scheduler.plugins["knnsweep_tab"].sweeps.values()
    assert [(s["kind"], s["scores"]["rows"][0][0]) for s in states] == [
        ("finished", "1"),
        ("finished", "3"),
    ]


def test_a_tab_that_cannot_attach_does_not_fail_the_sweep(monkeypatch):
    monkeypatch.delattr("distributed.dashboard.core.BokehApplication")
    with local_client(dashboard=True) as client:
        result = ks.sweep(ks.load("digits"), k=[1, 200], client=client)
    assert ks.best(result) == {"k": 1}


@contextmanager
def remote_client(folder):
    """A scheduler in a process of its own, with its dashboard under a prefix."""
    file = folder / "scheduler.json"
    command = [sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--dashboard-address", "127.0.0.1:0", "--dashboard-prefix", "cluster"]
    with subprocess.Popen([*command, "--scheduler-file", file]) as scheduler:
        try:
            with Client(scheduler_file=file, timeout=90) as client:
                yield client
        finally:
            scheduler.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("place", ["local", "remote"])
def test_a_browser_sees_progress_time_left_and_curves_fill_in(
    place, tmp_path, require, monkeypatch
):
    monkeypatch.setattr(feed, "SECONDS_BETWEEN_UPDATES", 0)
    monkeypatch.setattr(feed, "_SHARE_OF_TIME", np.inf)
    half = result_of([[0.6], [np.nan], [0.8]], k=[1, 2, 3], model=["<img src=x>"])
    whole = half.fillna({"accuracy": 0.9})
    points = """n => [...Bokeh.documents[0].all_models].some(
        model => model.data?.score?.filter(Number.isFinite).length == n)"""
    with local_client(dashboard=True) if place == "local" else remote_client(tmp_path) as client:
        listener = attach(client)
        listener(event("started", message="<b>3 cells</b>"))
        port = client.scheduler_info()["services"]["dashboard"]
        prefix = "" if place == "local" else "/cluster"
        with browsing(require, f"http://127.0.0.1:{port}{prefix}/status") as page:
            page.get_by_role("link", name="Sweep").click()
            page.get_by_text("<b>3 cells</b>").wait_for()
            page.wait_for_function(RENDERED)
            for done in (1, 2):
                listener(event("progress", done, half))
            page.get_by_text("50% done, about").wait_for()
            page.get_by_text("Best cells so far").wait_for()
            page.wait_for_function(points, arg=2)
            listener(event("finished", 4, whole))
            page.get_by_text("Finished in").wait_for()
            page.wait_for_function(points, arg=3)
            best = page.locator("table.rows tbody tr").first
            assert best.inner_text().split("\t") == ["2", "<img src=x>", "0.9 ± 0.03"]

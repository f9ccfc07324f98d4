import numpy as np
import pytest
import zarr

import knnsweep as ks
from knnsweep.datasets.zarr_rows import ZarrRows
from knnsweep.planning.jobs import LONGEST_JOB_SECONDS
from knnsweep.planning.waves import WAVE_TASKS

GRID = {"metric": ["euclidean", "cosine"], "scale": "standard", "pca": [8, 32]}
TEN_QUERIES = np.zeros((10, 256), np.float32), np.arange(10) % 5


@pytest.fixture
def store(tmp_path_factory, monkeypatch):
    """Features that are only metadata and must never be read, with labels that cycle."""
    monkeypatch.setattr(ZarrRows, "_read", lambda *_: pytest.fail("features were read"))

    def make(rows, width=256, chunks=None):
        shapes = {"shape": (rows, width), "chunks": chunks or (4096, width)}
        X = zarr.create_array(tmp_path_factory.mktemp("X"), dtype="f4", **shapes)
        return X, np.tile(np.arange(5, dtype=np.uint8), rows // 5)

    return make


def test_a_hundred_million_rows_go_to_the_scheduler_in_waves_of_short_jobs(store):
    planned = ks.plan(*store(10**8), cv=5, threads=1000, memory="4GB", **GRID)
    assert "5 classes" in planned.headline
    assert planned.tasks > 10 * WAVE_TASKS >= 10 * planned.tasks_at_once
    assert planned.unsaved_seconds <= LONGEST_JOB_SECONDS
    assert planned.task_bytes <= 4e9
    assert planned.shared_bytes == 8 * 10**8


@pytest.mark.parametrize("threads", [2, 50])
def test_ten_queries_give_every_thread_a_shard_within_a_small_workers_memory(store, threads):
    planned = ks.plan(*store(7_815_000), test=TEN_QUERIES, threads=threads, memory="700MB", **GRID)
    assert planned.shards * planned.passes >= threads
    assert planned.shards > 1
    assert planned.task_bytes <= 700e6


def test_rows_that_may_suit_a_tree_are_not_cut_into_jobs_that_each_grow_it(store):
    sizes = {"test": store(10_000, 16), "threads": 2, "memory": "4GB"}
    planned = ks.plan(*store(300_000, 16), **sizes)
    assert (planned.tasks, planned.shards) == (2, 1)


def test_a_million_queries_are_cut_to_fit_memory(store):
    planned = ks.plan(*store(2000), test=store(10**6), threads=2, memory="200MB", **GRID)
    assert planned.tasks >= 8 * 256 * 10**6 / 200e6
    assert planned.task_bytes <= 200e6


@pytest.mark.parametrize(
    "settings", [{"p": [1, 2.5]}, {"k": "all"}, {"search": "lsh"}, {"k": range(1, 2000)}], ids=str
)
def test_long_sweeps_are_cut_into_jobs_under_a_minute(store, settings):
    planned = ks.plan(*store(500_000, 64), threads=4, memory="2GB", store="out", **settings)
    assert planned.core_hours > 0.01
    assert planned.unsaved_seconds < 60


def test_a_store_shortens_jobs_that_would_be_long_to_repeat(store):
    arguments = {"test": store(200_000), "threads": 2, "memory": "700MB", **GRID}
    plain, saved = (ks.plan(*store(7_815_000), store=to, **arguments) for to in (None, "out"))
    assert saved.unsaved_seconds < 60 < plain.unsaved_seconds
    assert saved.core_hours < 1.6 * plain.core_hours


@pytest.mark.parametrize(("rows", "queries"), [(10, 1), (1, 10)])
def test_ten_times_the_size_plans_at_most_eleven_times_the_work(store, rows, queries):
    small, large = (
        ks.plan(*store(500_000 * n), test=store(5000 * q), threads=2, memory="700MB", **GRID)
        for n, q in ((1, 1), (rows, queries))
    )
    assert 2 * small.core_hours < large.core_hours <= 11 * small.core_hours


@pytest.mark.parametrize(
    ("shape", "settings", "way_out"),
    [
        ({"rows": 10**6, "chunks": (10**6, 256)}, {}, "rewrite it with Data.to_zarr"),
        ({"rows": 50_000, "width": 20_000, "chunks": (50, 20_000)}, {"pca": 5}, "n_features"),
        ({"rows": 10**6}, {"chunks": 10**6}, "fewer than chunks=1000000"),
        ({"rows": 2 * 10**7}, {"train_size": 0.5}, "train_size and per_class"),
    ],
)
def test_what_cannot_fit_is_refused_with_the_way_out(store, shape, settings, way_out):
    with pytest.raises(ks.InputError, match=f"needs about .* 700.0 MB to spare.*{way_out}"):
        ks.plan(*store(**shape), memory="700MB", **settings)


def test_a_sweep_refuses_before_it_reads(store):
    with pytest.raises(ks.InputError, match="fit is too large"):
        ks.sweep(*store(500_000, 500_000, (2, 500_000)), pca=5)


def test_a_store_split_by_column_is_planned_with_its_rereading(store):
    planned = ks.plan(*store(10**6, chunks=(10**6, 1)), test=TEN_QUERIES, memory="700MB")
    assert planned.decodes == 5
    assert "decodes the store 5 times" in str(planned)


@pytest.mark.parametrize("memory", ["plenty", 0, [1]])
def test_memory_must_be_a_size(store, memory):
    with pytest.raises(ks.InputError, match="such as '2GB'"):
        ks.plan(*store(100), memory=memory)

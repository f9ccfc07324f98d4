import numpy as np

from knnsweep.method import splits


def test_a_run_of_a_splits_rows_is_found_without_listing_them_all(monkeypatch):
    monkeypatch.setattr(splits, "_STRETCH", 50)
    tags = np.random.default_rng(0).integers(-1, 3, size=600).astype(np.int32)
    tags[100:250] = -1
    pool = np.flatnonzero(tags > 0)
    holdout = splits.Holdout("fold", 0, 0, 0, int((tags == 0).sum()), len(pool))
    drawn = splits.Splits(600, {holdout.tagging: tags})
    for start, stop in [(0, None), (0, 1), (7, 7), (13, 140), (len(pool) - 3, 900)]:
        found = drawn.rows(splits.Split(holdout, len(pool)), slice(start, stop))
        np.testing.assert_array_equal(found, pool[start:stop])

"""Cases that can be worked by hand. Each stands for a kind of fault seen in other tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knnsweep as ks
from knnsweep.axes.weightings import WEIGHTINGS


def column(*values, dtype=float):
    return np.array(values, dtype=dtype)[:, None]


def nearest(X, query, **settings):
    distances, rows = ks.neighbors(np.asarray(X), np.asarray(query), len(X), **settings)
    return distances[0].tolist(), rows[0].tolist()


def predicted(X, y, query, **settings):
    test = query, np.array(y[:1] * len(query))
    return ks.sweep(X, np.array(y), test=test, keep="predictions", **settings).predictions


def test_a_large_offset_cancels():
    assert nearest(1e9 + column(3, 1, 2), column(1e9)) == ([1, 2, 3], [1, 2, 0])


def test_close_float32_values_stay_apart():
    distances, _ = nearest(column(0.7125930, dtype="f4"), column(0.7123166, dtype="f4"))
    assert distances == [pytest.approx(2.764e-4, rel=1e-3)]


@pytest.mark.parametrize("unit", [1, 1e-20, 1e20])
def test_a_large_power_neither_overflows_nor_vanishes(unit):
    distances, rows = nearest(unit * np.array([[5.0, 0], [3, 4]]), [[0.0, 0]], p=1000)
    assert rows == [1, 0]
    assert_allclose(distances, [4 * unit, 5 * unit], rtol=1e-9)


def test_a_fractional_power():
    assert nearest([[1.0, 1], [3, 0]], [[0.0, 0]], p=0.5) == ([3, 4], [1, 0])


def test_bytes_do_not_wrap():
    assert nearest(column(0, 250, dtype="u1"), column(10, dtype="u1")) == ([10, 240], [0, 1])


@pytest.mark.parametrize(
    "settings",
    [{}, {"p": 3}, {"metric": "cosine"}, {"metric": "correlation"}, {"pca": 5}],
    ids=str,
)
def test_a_row_is_at_exactly_zero_from_itself(settings):
    X = np.random.default_rng(0).normal(7, 3, (300, 20))
    distances, rows = ks.neighbors(X, X[::7], 1, **settings)
    assert not distances.any()
    assert_array_equal(rows[:, 0], np.arange(0, 300, 7))


@pytest.mark.parametrize(("metric", "void"), [("cosine", 0.0), ("correlation", 0.1)])
def test_a_row_without_a_direction_is_at_one(metric, void):
    assert nearest([[1.0, 2, 4], [void] * 3], [[void] * 3], metric=metric) == ([1, 1], [0, 1])


def test_each_tie_break():
    result = ks.sweep(
        column(1, 2),
        ["b", "a"],
        test=(column(0), ["b"]),
        k=2,
        tie_break=["nearest", "smallest", "expected"],
        keep="predictions",
    )
    assert result.predictions.values.ravel().tolist() == ["b", "a", "b"]
    assert result.accuracy.values.tolist() == [1, 0, 0.5]
    assert result.vote_ties.values.tolist() == [1, 1, 1]


@pytest.mark.parametrize("labels", [["a"] * 1200 + ["b"] * 800, ["b"] * 800 + ["a"] * 1200])
def test_included_ties_do_not_depend_on_row_order(labels):
    assert predicted(np.ones((2000, 3)), labels, np.zeros((1, 3)), k=3, include_ties=True) == "a"


def test_neighbours_at_zero_share_all_the_inverse_weight():
    settings = {"k": 3, "weights": "inverse", "scores": "rmse"}
    assert predicted(column(0, 0, 1), [1, 3, 100], column(0), **settings) == 2


def test_leave_one_out_keeps_a_duplicate():
    result = ks.sweep(column(0, 0, 5), ["a", "b", "b"], cv="loo", k=1, keep="predictions")
    assert result.predictions.values.tolist() == ["b", "a", "a"]


def test_a_line_through_one_point_is_flat():
    settings = {"k": 3, "regressor": "linear", "scores": "rmse"}
    assert predicted(column(1, 1, 1), [1, 2, 3], column(2), **settings) == 2


def test_a_constant_feature_keeps_scale_one():
    distances, _ = nearest(np.full((7, 1), 0.1), column(2.1), scale="standard")
    assert_allclose(distances, 2)


def test_a_feature_that_varies_very_little_is_scaled():
    distances, _ = nearest(column(0.1, 0.1 + 1e-12), column(0.1), scale="standard")
    assert_allclose(distances, [0, 2], rtol=1e-4)


def test_a_class_that_training_lacks_is_wrong_and_in_the_confusion_matrix():
    test = column(0, 1), ["a", "c"]
    result = ks.sweep(column(0, 1), ["a", "b"], test=test, k=1, keep="confusion")
    assert result.accuracy == 0.5
    assert result.confusion.sel(true="c").to_series().to_dict() == {"a": 0, "b": 1, "c": 0}


def test_a_subset_of_sorted_rows_is_stratified():
    result = ks.sweep(
        np.zeros((100, 1)),
        ["a"] * 50 + ["b"] * 50,
        test=(column(0), ["a"]),
        train_size=10,
        k=10,
        repeats=20,
        scores="log_loss",
    )
    assert_allclose(np.exp(-result.log_loss), 0.5)


def test_a_class_with_no_vote_earns_nothing_in_top5():
    result = ks.sweep(column(0, 9), ["a", "b"], test=(column(1), ["b"]), k=[1, 2], scores="top5")
    assert result.top5.values.tolist() == [0, 1]


def test_leave_one_out_with_groups_leaves_out_a_whole_group():
    X, y, groups = column(0, 0, 5, 5, 6, 6), list("aabbbb"), list("ppqqrr")
    result = ks.sweep(X, y, groups=groups, cv="loo", k=1)
    assert result.accuracy.to_series().to_dict() == {"p": 0, "q": 1, "r": 1}


@pytest.mark.parametrize(
    "settings",
    [{"scale": "standard"}, {"scale": "minmax", "pca": 2}, {"k": 2, "tie_break": "random"}],
    ids=str,
)
def test_editing_one_test_row_changes_no_other_prediction(settings):
    rng = np.random.default_rng(0)
    X, y, queries = rng.normal(size=(80, 4)), rng.integers(3, size=80), rng.normal(size=(60, 4))
    edited = np.vstack([[1e6, -1e6, 0, 0], queries[1:]])
    before, after = (predicted(X, list(y), q, **{"k": 3} | settings) for q in (queries, edited))
    assert_array_equal(before[1:], after[1:])


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_a_value_that_is_not_finite_is_named_by_row_and_column(value):
    X = np.zeros((40, 5))
    X[17, 3] = value
    with pytest.raises(ks.InputError, match=r"(?is)(?=.*row 17)(?=.*column 3)"):
        ks.sweep(X, np.arange(40) % 2)


def test_vote_axes_add_no_tasks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 4)), rng.integers(3, size=20_000)
    grid = {
        "k": range(1, 15_626),
        "weights": list(WEIGHTINGS),
        "tie_break": ["nearest", "random", "smallest", "expected"],
    }
    wide, alone = ks.plan(X, y, **grid), ks.plan(X, y, k=15_625)
    assert wide.cells == 500_000
    assert wide.tasks <= alone.tasks


def three_equal_classes():
    return np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 3


def test_per_class_may_name_every_row_beside_all():
    X, y = three_equal_classes()
    together = ks.sweep(X, y, k=[1, 3], per_class=[4, 16, "all"], cv=5).accuracy
    for count in (4, 16, np.inf):
        alone = ks.sweep(X, y, k=[1, 3], per_class=count, cv=5).accuracy
        assert_array_equal(together.sel(per_class=count), alone)


def test_a_power_that_overflows_costs_only_its_own_cells():
    X, y = three_equal_classes()
    with pytest.warns(ks.SweepWarning, match="p=0.001"):
        together = ks.sweep(X, y, k=3, p=[0.001, 2], pca=[1, 8], cv=5).accuracy
    assert together.sel(p=0.001, pca=8).isnull().all()
    for p, pca in ((0.001, 1), (2, 1), (2, 8)):
        alone = ks.sweep(X, y, k=3, p=p, pca=pca, cv=5).accuracy
        assert_array_equal(together.sel(p=p, pca=pca), alone)


def test_labels_that_settle_the_score_are_pointed_out():
    X, test = [[0.0], [1.0]], ([[0.1], [0.2], [0.9]], ["a", "A", "A"])
    notes = " ".join(ks.sweep(X, ["a", "a"], test=test, k=1).attrs["notes"])
    assert "one class" in notes
    assert "2 of 3 test rows have a class that no training row has, such as 'A'" in notes
    assert not ks.sweep(X, ["a", "A"], test=test, k=1).attrs["notes"]

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import knnsweep as ks
from knnsweep.datasets.arrays import as_data, as_queries

X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["b", "a", "b"], ["b", "a", "b"]),
        (np.array([b"b", b"a", b"b"]), ["b", "a", "b"]),
        ([True, False, True], [True, False, True]),
        ([1, 2.5, 3], [1, 2.5, 3]),
        (pd.Series(["1", "2", "NA"]), ["1", "2", "NA"]),
        (pd.Series(["b", "a", "b"], dtype="category"), ["b", "a", "b"]),
        (pd.Series([3, 1, 2], dtype="Int64"), [3, 1, 2]),
        (pd.Series([True, False, True], dtype="boolean"), [True, False, True]),
        (da.from_array(np.array([3, 1, 2])), [3, 1, 2]),
        (np.array([[3], [1], [2]]), [3, 1, 2]),
        (X, X),
    ],
)
def test_labels_keep_their_values(y, expected):
    assert_array_equal(as_data(X, y).labels, np.array(expected), strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 2]}, r"shape \(2,\), but there are 3 rows"),
        ({"y": ["a", np.nan, "b"]}, "no value .* position 1"),
        ({"y": pd.Series([1, None, 2], dtype="Int64")}, "no value"),
        ({"y": [1, np.inf, 2]}, "infinite"),
        ({"y": [1, "a", 2]}, "int, str"),
        ({"y": None}, "target is missing"),
        ({"test": X}, "must be a pair"),
        ({"test": (X[:, :1], [1, 2, 3])}, "1 features, but the training set has 2"),
        ({"test": (X, ["1", "2", "3"])}, "both text, or both numbers"),
        ({"test": (X[:0], [])}, "0 rows"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": "site"}, "arrays have none"),
    ],
)
def test_mismatches_are_refused(arguments, message):
    with pytest.raises(ks.InputError, match=message):
        as_data(X, **{"y": [1, 2, 3]} | arguments)


def test_images_are_flattened_and_keep_their_shape():
    data = as_data(np.zeros((3, 4, 5)), [1, 2, 3])
    assert (data.train.shape, data.image_shape, data.from_table) == ((3, 20), (4, 5), False)


def test_one_dimensional_features_are_one_column():
    data = as_data([1, 2, 3], [1, 2, 3], test=(np.array([4, 5]), [1, 2]))
    assert (data.train.shape, data.test.shape) == ((3, 1), (2, 1))


@pytest.mark.parametrize("text_type", ["str", "object", "category"])
def test_a_frame_is_encoded_like_a_file(birds, bird_features, text_type):
    data = as_data(birds.astype({"island": text_type}).drop(columns="kind"), birds["kind"])
    assert_array_equal(data.X, bird_features)
    assert data.from_table


def test_a_frame_never_keeps_its_target_or_groups_as_features(birds):
    for y, groups in [("kind", "mass"), (birds["kind"], birds["mass"])]:
        data = as_data(birds, y, groups=groups)
        assert {name.partition("=")[0] for name in data.feature_names} == {"wing", "island"}
        assert_array_equal(data.group_labels, birds["mass"])


def test_frames_are_matched_by_name(birds, bird_features):
    shuffled = birds.iloc[:2, ::-1].assign(extra=1)
    data = as_data(birds, "kind", test=(shuffled, "kind"))
    assert_array_equal(data.X_test, bird_features[:2])
    assert_array_equal(as_queries(shuffled, data.encoding).read(0, 2), bird_features[:2])
    with pytest.raises(ks.InputError, match=r"lacks .* 'mass'"):
        as_queries(birds.drop(columns="mass"), data.encoding)


def test_frame_rows_without_a_target_are_dropped_with_their_groups(birds, bird_features):
    y = birds.pop("kind").mask(birds.index < 2)
    data = as_data(birds, y, groups=np.arange(24))
    assert_array_equal(data.X, bird_features[2:])
    assert_array_equal(data.group_labels, np.arange(2, 24))
    assert "Dropped 2 rows of X with no target." in data.notes


def test_a_target_in_another_order_is_refused(birds):
    y = birds.pop("kind")
    with pytest.raises(ks.InputError, match="another order"):
        as_data(birds, y.sort_values())


def test_a_column_of_vectors_is_spread_and_stays_narrow():
    vectors = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    data = as_data(pd.DataFrame({"embedding": list(vectors)}), [1, 2, 3])
    assert_array_equal(data.X.compute(), vectors, strict=True)


def test_binned_columns_are_categories_and_targets_may_be_several_names(birds):
    data = as_data(
        birds.assign(wing=pd.cut(birds["wing"], 2), twice=2 * birds["mass"]), ["mass", "twice"]
    )
    assert (data.train.shape, data.labels.shape) == ((24, 2 + 3 + 2), (24, 2))


def test_groups_can_name_a_column_of_a_loaded_file(birds):
    birds.to_csv("birds.csv", index=False)
    data = as_data(ks.load("birds.csv", target="kind"), groups="mass")
    assert_array_equal(data.group_labels, birds["mass"])
    assert "mass" not in data.feature_names

import numpy as np
import pytest

import knnsweep as ks

CLASHES = [("01", "1"), ("1.10", "1.1"), ("1e3", "1000"), (f"{10**20}", f"{10**20 + 1}")]


def table(*labels):
    rows = (f"{row / 7},{labels[row % len(labels)]},{row % 2}\n" for row in range(12))
    return "a,code,b\n" + "".join(rows)


@pytest.mark.parametrize("pair", CLASHES)
def test_classes_that_are_one_number_are_refused_until_named_categorical(pair, write):
    name = write(table(*pair, "5"))
    ks.load(name, target="code").to_zarr("copy.zarr")
    for data in (ks.load(name, target="code"), ks.load("copy.zarr")):
        with pytest.raises(ks.InputError, match=f"'{pair[0]}' and '{pair[1]}'.*categorical='code'"):
            ks.sweep(data, k=1, cv=2, task="classification")
    assert set(ks.load(name, target="code", categorical="code").labels) == {*pair, "5"}


@pytest.mark.parametrize("pair", CLASHES)
def test_groups_that_are_one_number_are_refused_until_named_categorical(pair, write):
    name, roles = write(table(*pair, "5")), {"target": "b", "groups": "code"}
    with pytest.raises(ks.InputError, match="categorical='code'"):
        ks.load(name, **roles)
    assert set(ks.load(name, categorical="code", **roles).group_labels) == {*pair, "5"}


def test_a_regression_reads_its_target_by_value(write):
    name = write(table("1.10", "1.1", "2.5"))
    data = ks.load(name, target="code", test=name)
    assert data.test_labels.tolist() == [1.1, 1.1, 2.5] * 4
    assert ks.sweep(data, k=1).attrs["task"] == "regression"


def test_a_resaved_file_agrees_with_the_original(write):
    train, test = write(table("1", "1.0", "-0.0", "0")), write(table("01", "00"), "test.csv")
    data = ks.load(train, target="code", test=test)
    assert ks.sweep(data, k=1, keep="confusion")["true"].values.tolist() == [0, 1]


@pytest.mark.parametrize("pair", CLASHES)
@pytest.mark.parametrize("place", ["test file", "test store", "labels", "test labels"])
def test_classes_that_are_one_number_are_refused_wherever_they_are(place, pair, write):
    labels, test = write("\n".join(pair * 6), "labels.csv"), write(table(*pair), "test.csv")
    ks.load(test, target="code").to_zarr("test.zarr")
    options = {
        "test file": {"test": test},
        "test store": {"test": "test.zarr"},
        "labels": {"target": labels},
        "test labels": {"test": test, "test_target": labels},
    }
    data = ks.load(write(table("1", "2")), **{"target": "code"} | options[place])
    for copy in (data, data.to_zarr("copy.zarr")):
        with pytest.raises(ks.InputError, match=f"csv, .*'{pair[0]}' and '{pair[1]}'"):
            ks.sweep(copy, k=1, cv=2, task="classification")


@pytest.mark.parametrize("pair", CLASHES)
def test_files_of_labels_beside_arrays_are_checked(pair, write):
    np.savez("arrays.npz", X=np.arange(24).reshape(12, 2), y=np.arange(12) % 2)
    ks.load("arrays.npz").with_changes(encoding=None).to_zarr("plain.zarr")
    labels, message = write("\n".join(pair * 6), "labels.csv"), f"'{pair[0]}' and '{pair[1]}'"
    with pytest.raises(ks.InputError, match=message):
        ks.load("arrays.npz", groups=labels)
    for data in (
        ks.load("arrays.npz", target=labels),
        ks.load("plain.zarr", test="arrays.npz", test_target=labels),
    ):
        with pytest.raises(ks.InputError, match=message):
            ks.sweep(data, k=1, cv=2, task="classification")


@pytest.mark.parametrize("pair", CLASHES)
def test_categorical_keeps_the_test_labels_as_written(pair, write):
    name, labels = write(table(*pair)), write("\n".join(pair * 6), "labels.csv")
    for test_target in (None, labels):
        data = ks.load(name, target="code", categorical="code", test=name, test_target=test_target)
        assert data.test_labels.tolist() == list(pair * 6)
        assert ks.sweep(data, k=1).accuracy.item() == 1


def test_numbers_in_a_file_of_test_labels_do_not_pass_for_words(write):
    name = write(table("gull", "tern"))
    with pytest.raises(ks.InputError, match="Make both text"):
        ks.load(name, target="code", test=name, test_target=write("0\n1\n" * 6, "labels.csv"))

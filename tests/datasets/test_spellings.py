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
    data = ks.load(write(table("1.10", "1.1", "2.5")), target="code")
    assert ks.sweep(data, k=1, cv=2).attrs["task"] == "regression"


def test_a_resaved_file_agrees_with_the_original(write):
    train, test = write(table("1", "1.0", "-0.0", "0")), write(table("01", "00"), "test.csv")
    data = ks.load(train, target="code", test=test)
    assert ks.sweep(data, k=1, keep="confusion")["true"].values.tolist() == [0, 1]


def test_a_test_file_and_a_file_of_labels_are_checked_too(write):
    train = write(table("1", "2"))
    with pytest.raises(ks.InputError, match=r"test\.csv.*'01' and '1'"):
        ks.load(train, target="code", test=write(table("01", "1"), "test.csv"))
    with pytest.raises(ks.InputError, match=r"labels\.csv.*'01' and '1'"):
        ks.load(train, target=write("01\n1\n" * 6, "labels.csv"))

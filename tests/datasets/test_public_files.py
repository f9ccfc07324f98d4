import numpy as np
import pytest
from numpy.testing import assert_allclose

import knnsweep as ks

LAST = {"target": -1}


@pytest.mark.parametrize(
    ("name", "options", "shape", "gaps"),
    [
        ("usps.h5", {}, (7291, 256), 0),
        ("letter.arff", {}, (20000, 16), 0),
        ("abalone.csv", LAST, (4177, 3 + 7), 0),
        ("housing.csv", {"target": "median_house_value"}, (20640, 8 + 5), 207),
        ("Folds5x2_pp.xlsx", {"sheet": 0, **LAST}, (9568, 4), 0),
        ("winequality-red.csv", {"target": "quality"}, (1599, 11), 0),
        ("mcycle.csv", {"target": "accel"}, (133, 1), 0),
        ("penguins.csv", {"target": "species"}, (344, 5 + 3 + 2), 8 + 2 * 11),
        ("penguins.parquet", {"target": "species", "ignore": "sex"}, (342, 4 + 3), 0),
        ("bezdekIris.data", {}, (150, 4), 0),
        ("breast-cancer-wisconsin.data", LAST, (699, 9), 16),
        ("prostate.data", {"target": "lpsa", "ignore": "train"}, (97, 8), 0),
        ("heart_scale", {}, (270, 13), 0),
        ("GunPoint_TRAIN.tsv", {"target": 0}, (50, 150), 0),
        ("COIL20.mat", {}, (1440, 1024), 0),
        ("smtp.mat", {}, (95156, 3), 0),
        ("43_WDBC.npz", {}, (367, 30), 0),
        ("../mnist/t10k-images-idx3-ubyte.gz", {}, (10000, 784), 0),
    ],
)
def test_published_files(shared_data, name, options, shape, gaps):
    data = ks.load(shared_data / "files" / name, **options)
    assert (data.train.shape, len(data.labels)) == (shape, shape[0])
    assert np.isnan(data.train.read(0, shape[0])).sum() == gaps


def test_gaps_are_counted_before_encoding(shared_data):
    assert "Found 326 gaps" in str(ks.load(shared_data / "files/labor.arff"))


def test_old_excel_agrees_with_its_rounded_export(shared_data):
    sheet, text = (
        ks.load(shared_data / f"files/Concrete_Data.{it}", **LAST) for it in ("xls", "csv")
    )
    assert_allclose(sheet.X, text.X, atol=0.06)
    assert_allclose(sheet.labels, text.labels, atol=0.006)


@pytest.mark.parametrize("name", ["housing.csv", "abalone.csv", "prostate.data"])
def test_a_lone_text_column_is_not_taken_for_the_target(shared_data, name):
    with pytest.raises(ks.InputError, match="Which column"):
        ks.load(shared_data / "files" / name)

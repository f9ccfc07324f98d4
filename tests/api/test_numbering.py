import numpy as np
import pytest
import xarray as xr

import knnsweep as ks
from knnsweep.api import numbering

RANDOM = np.random.default_rng(0)
LABELS = {
    "counts with a gap": RANDOM.choice([0, 1, 5], 300),
    "bytes up to 255": np.append(RANDOM.integers(250, size=299), 255).astype(np.uint8),
    "unsigned": RANDOM.integers(9, size=300).astype(np.uint64),
    "negative": RANDOM.integers(-3, 3, 300),
    "far apart": RANDOM.choice([7, 2**62, 2**62 + 1], 300),
    "fractions": RANDOM.integers(6, size=300) / 2,
    "truths": RANDOM.random(300) < 0.5,
    "words": RANDOM.choice(["b", "ab", "é", "a"], 300),
}


@pytest.mark.parametrize("kind", LABELS)
def test_values_are_numbered_as_numpy_sorts_them(monkeypatch, kind):
    monkeypatch.setattr(numbering, "_AT_ONCE", 7)
    values = LABELS[kind]
    distinct, places = np.unique(values, return_inverse=True)
    codes, classes = numbering.number_values(values[:3], values[3:])
    assert [(c, type(c)) for c in classes] == [(c, type(c)) for c in distinct.tolist()]
    np.testing.assert_array_equal(codes, places)


def test_whole_numbers_share_classes_with_floats():
    codes, classes = numbering.number_values(np.array([0, 2, 1, 2]), np.array([2.0, 0.5]))
    assert (codes.tolist(), classes) == ([0, 3, 2, 3, 3, 1], (0, 0.5, 1, 2))


def test_labels_numbered_in_pieces_give_the_same_result(monkeypatch):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 8)), random.integers(3, size=600)
    names = np.array(["b", "d", "c", "a"])
    arguments = {"test": (X[:40] + 0.5, names[y[:40] + 1]), "k": 2, "keep": "confusion"}
    expected = ks.sweep(X, names[y], **arguments)
    monkeypatch.setattr(numbering, "_AT_ONCE", 1)
    found = ks.sweep(X, names[y], **arguments)
    xr.testing.assert_identical(found.drop_vars("seconds"), expected.drop_vars("seconds"))

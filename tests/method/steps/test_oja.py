import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from knnsweep.method.steps.oja import Oja
from tests.method.steps.fit_rows import fit_rows

X, y = load_digits(return_X_y=True)


@pytest.mark.parametrize("order", [np.arange(len(X)), np.argsort(y)], ids=["mixed", "by class"])
def test_components_come_close_to_the_exact_ones(order):
    learned, exact = Oja(0, 10).fit(fit_rows(X[order], tile=256)), PCA(10).fit(X)
    np.testing.assert_allclose(learned.components.T @ learned.components, np.eye(10), atol=1e-12)
    np.testing.assert_allclose(learned.singular_values, exact.singular_values_, rtol=0.01)
    assert np.degrees(subspace_angles(learned.components, exact.components_.T)).max() < 5


def test_leading_components_are_identical_at_any_width():
    training = fit_rows(X[:300, :61])
    wide = Oja(0, 20).fit(training)
    for width in (1, 9):
        narrow = Oja(0, width).fit(training)
        np.testing.assert_array_equal(narrow.apply(X[:, :61], width), wide.apply(X[:, :61], width))
        np.testing.assert_array_equal(narrow.singular_values, wide.singular_values[:width])


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_components_beyond_the_rank_project_to_zero(rank):
    random = np.random.default_rng(0)
    flat = 0.1 + random.normal(size=(50, rank)) @ random.normal(size=(rank, 6))
    projected = Oja(0, 6).fit(fit_rows(flat)).apply(random.normal(size=(5, 6)), 6)
    assert projected.any(axis=0).tolist() == [True] * rank + [False] * (6 - rank)


@pytest.mark.parametrize("factor", [2.0**-700, 2.0**700])
def test_the_units_of_the_data_do_not_matter(factor):
    plain, scaled = (Oja(0, 3).fit(fit_rows(X[:100] * f)) for f in (1, factor))
    np.testing.assert_array_equal(plain.components, scaled.components)

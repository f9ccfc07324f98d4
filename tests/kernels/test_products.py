import numpy as np

from knnsweep.kernels.products import project


def test_a_projected_value_depends_on_its_own_row_and_column_alone():
    random = np.random.default_rng(0)
    X, W, origin = random.normal(size=(23, 70)), random.normal(size=(70, 19)), random.random(70)
    whole = project(X, W, origin)
    np.testing.assert_allclose(whole, (X - origin) @ W, atol=1e-12)
    np.testing.assert_array_equal(project(X[5:12], W[:, 3:4], origin), whole[5:12, 3:4])

import numpy as np

from knnsweep.kernels.hashing import HAS_GAP, UNUSABLE, USABLE
from knnsweep.method.reading import row_hashes


def test_a_hash_follows_the_values_and_not_their_type():
    X = np.random.default_rng(0).integers(0, 200, (50, 37))
    expected, _ = row_hashes(X)
    for dtype in np.uint8, np.float16, np.float32, np.float64:
        np.testing.assert_array_equal(row_hashes(X.astype(dtype))[0], expected)
    assert len(set(row_hashes(np.array([[0.0, np.nan], [-0.0, -np.nan]]))[0])) == 1


def test_similar_rows_have_different_hashes():
    bits = (np.arange(2**16)[:, None] >> np.arange(16) & 1).astype(float)
    for X in bits, 2 * bits - 1, 1 + bits * 2.0**-52:
        assert len(np.unique(row_hashes(X)[0])) == len(X)


def test_gaps_and_unusable_values_are_told_apart():
    X = np.array([[1, 2], [np.nan, 2], [np.nan, -np.inf], [1e300, 0]])
    assert row_hashes(X)[1].tolist() == [USABLE, HAS_GAP, UNUSABLE, UNUSABLE]

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from knnsweep.errors import FitError
from knnsweep.method.bilinear import sampled_pairs, solvers
from knnsweep.method.bilinear.masks import make_mask
from knnsweep.method.bilinear.pairs import draw_pairs
from knnsweep.method.steps.similarity import LearnSimilarity
from tests.method.steps.fit_rows import fit_rows

SHAPE = (3, 4)
MASKS = ["pointwise", "neighbor", "full"]


def blobs(n=150, d=12, classes=3):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=n)
    return random.normal(size=(n, d)) + random.normal(size=(classes, d))[y], y


def step(mask, pairs, per_bin=None, target="signed", ridges=(1e-6,)):
    return LearnSimilarity(mask, pairs, per_bin, target, ridges, SHAPE, seed=0, repeat=0)


def entries(mask, d):
    if mask != "neighbor":
        return np.eye(d, dtype=bool) | (mask == "full")
    pixels = np.array(list(np.ndindex(SHAPE)))
    return abs(pixels[:, None] - pixels).max(axis=2) <= 1


def least_squares(X, y, pairs, mask, target, ridge):
    exists = entries(mask, X.shape[1])
    design = np.array([np.outer(X[a], X[b])[exists] for a, b in pairs])
    wanted = [1 if y[a] == y[b] else {"signed": -1, "binary": 0}[target] for a, b in pairs]
    size = exists.sum()
    B = np.zeros(exists.shape)
    system = np.vstack([design, np.sqrt(ridge) * np.eye(size)])
    B[exists] = np.linalg.lstsq(system, np.pad(wanted, (0, size)), rcond=1e-12)[0]
    return B


def in_order(y, per_bin):
    rows = [np.flatnonzero(y == label)[:per_bin] for label in np.unique(y)]
    return [pair for i, a in enumerate(rows) for b in rows[i:] for pair in zip(a, b, strict=False)]


def assert_close(B, expected):
    np.testing.assert_allclose(B, expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize("mask", MASKS)
def test_unit_weights_are_the_mask(mask):
    fitted = step(mask, "none").fit(fit_rows(*blobs()))
    np.testing.assert_array_equal(fitted.weights(None), entries(mask, 12))


def test_the_neighbor_mask_of_16_by_16_pixels_has_2116_entries():
    assert make_mask("neighbor", 256, (16, 16)).size == 2116


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("target", ["signed", "binary"])
@pytest.mark.parametrize("n", [8, 40])
def test_all_pairs_equal_least_squares_on_the_written_out_pairs(mask, target, n):
    X, y = blobs(n)
    X[:, 5] = 0
    fitted = step(mask, "all", None, target, (0.0, 1e-6, 50.0)).fit(fit_rows(X, y, tile=7))
    pairs = list(product(range(n), repeat=2))
    for ridge in (0.0, 1e-6, 50.0):
        assert_close(fitted.weights(ridge), least_squares(X, y, pairs, mask, target, ridge))


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("per_bin", [1, 5, 400])
def test_sampled_pairs_equal_least_squares_whether_pairs_or_weights_are_fewer(mask, per_bin):
    X, y = blobs()
    fitted = step(mask, "in_order", per_bin, ridges=(0.0, 1e-6, 50.0)).fit(fit_rows(X, y))
    for ridge in (0.0, 1e-6, 50.0):
        expected = least_squares(X, y, in_order(y, per_bin), mask, "signed", ridge)
        assert_close(fitted.weights(ridge), expected)


def test_a_feature_in_small_units_keeps_its_weight():
    X, y = blobs(40, 4)
    units = np.array([1e4, 1, 1, 1e-1])
    plain, mixed = (
        step("pointwise", "all", ridges=(0.0,)).fit(fit_rows(data, y)).weights(0.0)
        for data in (X, X * units)
    )
    np.testing.assert_allclose(mixed * units**2, plain, rtol=1e-4)


@pytest.mark.parametrize("mask", ["neighbor", "full"])
@pytest.mark.parametrize(("pairs", "per_bin"), [("random", 8), ("random", 100), ("all", None)])
def test_iteration_finds_the_direct_solution(monkeypatch, mask, pairs, per_bin):
    training, learn = fit_rows(*blobs()), step(mask, pairs, per_bin, ridges=(0.0, 10.0))
    direct = learn.fit(training)
    monkeypatch.setattr(solvers, "LARGEST_DIRECT", 0)
    monkeypatch.setattr(sampled_pairs, "MOST_LANDMARKS", 10)
    iterated = learn.fit(training)
    for ridge in learn.ridges:
        assert_close(iterated.weights(ridge), direct.weights(ridge))


def test_a_ridge_that_does_not_converge_fails_alone(monkeypatch):
    monkeypatch.setattr(solvers, "LARGEST_DIRECT", 0)
    monkeypatch.setattr(solvers, "MOST_ITERATIONS", 5)
    fitted = step("full", "random", 100, ridges=(0.0, 1e9)).fit(fit_rows(*blobs()))
    assert fitted.weights(1e9).any()
    with pytest.raises(FitError, match=r"ridge=0 did not converge.*larger ridge"):
        fitted.weights(0.0)


def iterations_on(eigenvalues):
    """How many products a diagonal system takes, and its solution if there is one."""
    products = []

    def product(vector):
        products.append(1)
        return eigenvalues * vector

    try:
        solution = solvers.iterate(product, np.ones(len(eigenvalues)), 0.0, np.copy)
    except FitError:
        solution = None
    return len(products), solution


def test_a_hopeless_iteration_is_given_up_early():
    count, solution = iterations_on(np.geomspace(1, 1e12, 8000))
    assert solution is None
    assert count < solvers.MOST_ITERATIONS / 5


def test_a_slow_iteration_that_can_finish_does():
    eigenvalues = np.geomspace(1, 2e4, 8000)
    count, solution = iterations_on(eigenvalues)
    assert count > 0.8 * solvers.MOST_ITERATIONS
    np.testing.assert_allclose(solution, 1 / eigenvalues, rtol=1e-8)


def test_iteration_refuses_weights_that_the_pairs_leave_open(monkeypatch):
    monkeypatch.setattr(solvers, "LARGEST_DIRECT", 0)
    # With one class in order, each row meets only itself, so B - Bᵀ is unconstrained.
    X, _ = blobs(200)
    with pytest.raises(FitError, match="did not converge"):
        step("full", "in_order", 200, ridges=(0.0,)).fit(fit_rows(X)).weights(0.0)


@pytest.mark.parametrize("pairs", ["random", "confused", "all"])
def test_weights_do_not_depend_on_the_other_ridges(pairs):
    training = fit_rows(*blobs())
    alone, among = (step("full", pairs, 9, ridges=r).fit(training) for r in [(1.0,), (9.0, 1.0)])
    np.testing.assert_array_equal(alone.weights(1.0), among.weights(1.0))


def test_each_seed_and_repeat_draws_other_pairs():
    training, first = fit_rows(*blobs()), step("pointwise", "random", 9)
    steps = [first, first, replace(first, seed=1), replace(first, repeat=1)]
    assert len({learn.fit(training).weights(1e-6).tobytes() for learn in steps}) == 3


def pairs_by_class(X, y, rule):
    pairs = draw_pairs(fit_rows(X, y), rule, 40, np.random.default_rng(0))
    counts = np.zeros((y.max() + 1,) * 2, dtype=int)
    np.add.at(counts, tuple(y[pairs]), 1)
    return counts.tolist()


def test_confused_pairs_favour_the_classes_that_overlap_and_keep_the_total():
    y = np.repeat([0, 1, 3], 30)
    X = np.random.default_rng(0).normal(size=(90, 2)) + 100 * (y[:, None] == 3)
    assert pairs_by_class(X, y, "random") == [
        [40, 40, 0, 40],
        [0, 40, 0, 40],
        [0] * 4,
        [0, 0, 0, 40],
    ]
    assert pairs_by_class(X, y, "confused") == [
        [40, 80, 0, 20],
        [0, 40, 0, 20],
        [0] * 4,
        [0, 0, 0, 40],
    ]


@pytest.mark.parametrize(
    ("X", "learn", "message"),
    [
        (np.ones((4, 2)), step("full", "random", 10**9), "pairs_per_bin=1000000000"),
        (np.ones((4, 5000)), step("pointwise", "none"), "at most 4096 features"),
        (np.full((4, 2), 1e100), step("full", "all"), "scale='standard'"),
        (np.full((4, 2), 1e-100), step("full", "random", 2), "scale='standard'"),
    ],
)
def test_fits_past_a_limit_give_their_reason(X, learn, message):
    with pytest.raises(FitError, match=message):
        learn.fit(fit_rows(X, [0, 0, 1, 1]))


@pytest.mark.parametrize("pairs", ["random", "confused", "all"])
@pytest.mark.parametrize("mask", MASKS)
def test_blank_rows_have_zero_weights(mask, pairs):
    fitted = step(mask, pairs, 3, ridges=(0.0,)).fit(fit_rows(np.zeros((4, 12)), [0, 0, 1, 1]))
    assert not fitted.weights(0.0).any()

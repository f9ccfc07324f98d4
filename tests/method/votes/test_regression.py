import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from knnsweep.axes.scores import SCORES
from knnsweep.method.votes.tally import Forecast
from tests.method.votes.world import ALL, EVERY_WEIGHT, World, cell_of, random_world
from tests.oracle import votes as naive

ERRORS = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}


def column(values):
    return np.array(values, dtype=float)[:, None]


def naive_prediction(world, slot, query, cell):
    rows, distances = world.seen_by(slot, query)
    if cell.regressor == "interpolate":
        return naive.join_the_dots(world.X[rows, 0], world.y[rows], world.queries[query, 0])
    voters, weights = naive.weighted_neighbours(distances, cell)
    points, targets = world.X[rows[voters]], world.y[rows[voters]]
    if cell.regressor == "linear":
        return naive.local_line(points, targets, weights, world.queries[query], cell.local_ridge)
    average = {"mean": naive.weighted_mean, "median": naive.weighted_median}[cell.regressor]
    return average(targets, weights)


def check(world, ks, depth=None, **axes):
    tally = world.run(world.voting(ks, **axes), depth)
    predictions = tally.predictions
    for slot, ballot, k, query in np.ndindex(predictions.shape[:4]):
        cell = cell_of(tally.voting.ballots[ballot], ks[k])
        expected = naive_prediction(world, slot, query, cell)
        assert predictions[slot, ballot, k, query] == pytest.approx(expected, 1e-6, 1e-9), cell


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("regressor", ["mean", "median", "linear"])
def test_every_cell_equals_a_naive_regressor(regressor, tied):
    world = random_world("regression", tied, n_queries=4)
    check(world, [12, 1, ALL, 2, 5], 13, regressor=[regressor], **EVERY_WEIGHT)


@pytest.mark.parametrize("width", [3, 30])
def test_local_planes_take_the_smallest_slope_that_fits(width):
    world = random_world("regression", tied=False, width=width)
    world.X[:, 1], world.X[:, 2] = 2 * world.X[:, 0], 0.1
    axes = {"weights": ["uniform", "tricube"], "local_ridge": [0.0, 0.5]}
    check(world, [1, 2, 3, 10, ALL], regressor=["linear"], **axes)


@pytest.mark.parametrize("k", [8, ALL])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_plane_is_recovered_at_any_scale(k, scale):
    X = np.random.default_rng(0).normal(size=(23, 2))
    y = X @ [[2.0], [-3.0]] + 1
    world = World(X[:20] * scale, y[:20], X[20:] * scale, y[20:])
    assert world.predict(k, regressor="linear") == pytest.approx(y[20:, 0])


def test_a_direction_is_dropped_once_farther_neighbours_dwarf_it():
    X = [[0, 0], [1, 0], [0, 1], [1e8, 0]]
    world = World(X, column([0, 0, 1, 0]), [[0, 0.25]], column([0]))
    check(world, [3, 4], regressor=["linear"])
    assert world.predict(4, regressor="linear") == pytest.approx(1 / 3)


def test_weights_on_the_edge_of_underflow_give_the_line_or_no_slope():
    world = World([1000, 1001], column([5, 7]), [0], column([0]))
    bandwidths = list(1 / np.arange(690.0, 760.0))
    voting = world.voting([2], regressor=["linear"], weights=["exponential"], bandwidth=bandwidths)
    assert set(world.run(voting).predictions.round(6).flat) == {5 - 2 * 1000, 5}


@pytest.mark.parametrize("tied", [False, True])
def test_interpolation_joins_the_dots_whatever_k(tied):
    world = random_world("regression", tied, width=1)
    world.queries[:3, 0] = -9, 1.25, 9
    check(world, [1, 3, ALL], regressor=["interpolate"], weights=["uniform", "inverse"])


def test_neighbours_at_distance_zero_share_all_the_weight():
    world = World([0, 0, 1], column([1, 3, 100]), [0], column([0]))
    assert world.predict(3, weights="inverse") == 2


def test_a_line_through_identical_points_is_their_mean():
    world = World([1, 1, 1], column([1, 2, 3]), [2], column([0]))
    assert world.predict(3, regressor="linear") == pytest.approx(2)


@pytest.mark.parametrize("noise", [-1e-10, 0, 1e-10])
def test_a_median_between_two_targets_is_their_mean_despite_rounding(noise):
    world = World([0.1 * (1 + noise), 0.3, 0.3, 0.3], column([0, 10, 20, 30]), [0], column([0]))
    assert world.predict(4, regressor="median", weights="inverse") == 5


@pytest.mark.parametrize("offset", [0, 1e11])
def test_scores_match_scikit_learn_under_any_offset(offset):
    world = random_world("regression", tied=False)
    world.y, world.truth = world.y + offset, world.truth + offset
    tally = world.run(world.voting([4], tuple(ERRORS)))
    for name, peer in ERRORS.items():
        expected = [peer(world.truth - offset, p - offset) for p in tally.predictions[:, 0, 0]]
        assert SCORES[name].finish(tally.sums()).ravel() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("truth", "expected"), [([0.7] * 3, 1), ([0.1] * 3, 0), ([0.7], np.nan)], ids=str
)
def test_r2_of_a_truth_that_does_not_vary(truth, expected):
    world = World([0, 5, 6], column([0.7, 3, 4]), np.zeros(len(truth)), column(truth))
    r2 = SCORES["r2"].finish(world.run(world.voting([1], ("r2",))).sums())
    np.testing.assert_equal(r2.item(), expected)


def test_a_forecast_gives_every_target():
    world = World([0, 1, 9], [[1.0, 10.0], [3.0, 30.0], [0.0, 0.0]], [0], [[0.0, 0.0]])
    forecast = Forecast(world.voting([2]), 1, world.y, world.salts, world)
    forecast.add(world.lists(3))
    assert forecast.predictions.tolist() == [[2, 20]]

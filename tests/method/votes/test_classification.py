import numpy as np
import pytest

from knnsweep.axes.scores import SCORES
from knnsweep.method.votes.pieces import pick
from knnsweep.method.votes.tally import Forecast
from tests.method.votes.world import ALL, EVERY_WEIGHT, World, cell_of, random_world
from tests.oracle.scores import classification_scores
from tests.oracle.votes import classify, weighted_neighbours

BY_WINNER = ("accuracy", "balanced_accuracy", "f1_macro")
SETTLED = ["nearest", "smallest", "expected"]


def naive_votes(world, slot, cell):
    """Each query's shares of the vote, of the win and of the first five places."""
    outcomes = []
    for query in range(len(world.queries)):
        rows, distances = world.seen_by(slot, query)
        voters, weights = weighted_neighbours(distances, cell)
        counts = np.bincount(world.y[rows], minlength=world.n_classes)
        outcomes.append(classify(world.y[rows[voters]], weights, counts, cell))
    return np.array(outcomes, dtype=float).swapaxes(0, 1)


def score(tally, name):
    return SCORES[name].finish(tally.sums())


@pytest.mark.parametrize("tied", [False, True])
def test_every_cell_equals_a_naive_vote(tied):
    world, ks = random_world("classification", tied), [12, 1, ALL, 2, 5]
    axes = {**EVERY_WEIGHT, "class_weight": ["none", "balanced"], "tie_break": SETTLED}
    # For scores of the winner alone, a safe lead skips the weights. Short lists make ties overflow.
    quick = world.run(world.voting(ks, BY_WINNER, ("confusion",), **axes), depth=13)
    full = world.run(world.voting(ks, (*BY_WINNER, "log_loss", "top5"), **axes))
    found = {name: score(full, name) for name in full.voting.scores}
    found["confusion"] = quick.sums()["confusion"]
    for slot, ballot, column in np.ndindex(found["accuracy"].shape):
        cell = cell_of(full.voting.ballots[ballot], ks[column])
        shares, wins, placings = naive_votes(world, slot, cell)
        for name, value in classification_scores(world.truth, shares, wins, placings).items():
            assert np.allclose(found[name][slot, ballot, column], value, 1e-9, 1e-12), (name, cell)
        predicted = full.predictions[slot, ballot, column, :, 0].astype(int)
        assert (wins[np.arange(len(wins)), predicted] > 0).all()
    for name in BY_WINNER:
        np.testing.assert_allclose(score(quick, name), found[name])


@pytest.mark.parametrize("ks", [[1], [2], range(1, 13), [18, 4, ALL, 9]], ids=str)
def test_the_plain_vote_counts_what_the_general_one_does(ks):
    world = random_world("classification", tied=True, n_classes=4, n_queries=300)
    plain, general = (
        world.voting(ks, ("accuracy",), keep, tie_break=["random", *SETTLED])
        for keep in ((), ("predictions",))
    )
    assert plain.is_plain and not general.is_plain
    tally, lists = world.tally(plain, repeat=3), world.lists(plain.depth)
    tally.add(pick(lists, slice(400)))
    tally.add(pick(lists, slice(400, None)), np.arange(len(ks)) % 2 == 0)
    tally.add(pick(lists, slice(400, None)), np.arange(len(ks)) % 2 == 1)
    for name, values in world.run(general, repeat=3).sums().items():
        np.testing.assert_allclose(tally.sums()[name], values, rtol=1e-13, err_msg=name)


def test_tie_breaks_on_two_neighbours_of_different_classes():
    world = World([1, 2], [1, 0], [0], [0])
    tally = world.run(world.voting([1, 2], ("accuracy",), tie_break=SETTLED))
    assert tally.predictions[0, :, 1].ravel().tolist() == [1, 0, 1]
    assert tally.sums()["hits"][0].tolist() == [[0, 0], [0, 1], [0, 0.5]]
    assert tally.sums()["vote_ties"][0].tolist() == [[0, 1]] * 3


def test_random_ties_are_uniform_and_redrawn_for_each_repeat_and_k():
    world = World(range(1, 7), [0, 1, 2] * 2, np.zeros(3000), np.zeros(3000, dtype=int))
    voting = world.voting([3, 6], tie_break=["random"])
    draws = np.vstack([world.run(voting, repeat=r).predictions[0, 0, :, :, 0] for r in (0, 1)])
    for drawn in draws:
        assert np.bincount(drawn.astype(int)) == pytest.approx([1000] * 3, abs=100)
    agreement = (draws[:, None] == draws).mean(axis=2)[np.triu_indices(4, 1)]
    assert agreement == pytest.approx([1 / 3] * 6, abs=0.04)


@pytest.mark.parametrize("reverse", [False, True])
def test_included_ties_count_every_identical_row(reverse):
    labels = np.repeat([1, 0], [800, 1200])
    world = World(np.ones(2000), labels[::-1] if reverse else labels, [0], [0], block=300)
    assert world.predict(3, include_ties=True) == 0
    assert world.predict(3) == (0 if reverse else 1)


def test_top5_gives_nothing_to_a_class_with_no_vote():
    world = World([1, 2], [1, 0], [0], [0])
    assert score(world.run(world.voting([1, 2], ("top5",))), "top5").ravel().tolist() == [0, 1]


@pytest.mark.parametrize("k", [9, ALL])
def test_a_tie_for_fifth_place_follows_the_tie_break(k):
    # Classes 6 and 5 lead, and five classes tie for the three places left.
    n = 2000
    world = World(range(9), [6, 6, 5, 5, 4, 3, 2, 1, 0], np.zeros(n), np.ones(n, dtype=int))
    voting = world.voting([k], ("top5",), tie_break=[*SETTLED, "random"])
    *settled, random = score(world.run(voting), "top5").ravel()
    assert settled == pytest.approx([0, 1, 0.6])
    assert random == pytest.approx(0.6, abs=0.04)


def test_top5_ranks_weighted_totals_among_a_thousand_classes():
    rng = np.random.default_rng(0)
    labels = rng.choice([*range(11), 999], 90)
    world = World(rng.random(60), labels[:60], rng.random(30), labels[60:])
    voting = world.voting([30], ("top5", "f1_macro"), weights=["inverse"])
    shares, *_ = naive_votes(world, 0, cell_of(voting.ballots[0], 30))
    own = shares[np.arange(30), world.truth]
    expected = ((own > 0) & ((shares > own[:, None]).sum(axis=1) < 5)).mean()
    assert world.n_classes == 1000
    assert 0 < expected < 1
    assert score(world.run(voting), "top5").item() == pytest.approx(expected)


@pytest.mark.parametrize("k", [7, ALL])
def test_a_forecast_gives_the_sweeps_labels_and_the_shares_of_the_vote(k):
    world = random_world("classification", tied=True, n_queries=30)
    world.distances = world.distances[:1]
    voting = world.voting([k], weights=["triangular"], tie_break=["random"])
    forecast = Forecast(voting, 30, world.y, world.salts, world)
    forecast.add(world.lists(voting.depth))
    assert forecast.predictions.tolist() == world.run(voting).predictions.ravel().tolist()
    shares, *_ = naive_votes(world, 0, cell_of({"weights": "triangular"}, k))
    np.testing.assert_allclose(forecast.probabilities, shares, atol=1e-14)


def test_adaptive_weights_keep_their_digits_when_all_neighbours_are_almost_equally_far():
    world = World(1e7 + np.arange(4), [0, 1, 1, 0], [0], [0])
    voting = world.voting([1, 2, 3], ("log_loss",), weights=["tricube"])
    shares = np.exp(-score(world.run(voting), "log_loss").ravel())
    np.testing.assert_allclose(shares, [1, 8 / 9, 27 / 36], rtol=1e-6)

import pickle
import tracemalloc

import numpy as np
import pytest

from knnsweep.axes.scores import SCORES
from knnsweep.kernels.votes.recording import TIE_BREAKS
from knnsweep.method.votes import pieces
from knnsweep.method.votes.pieces import pick
from tests.alone import run_alone
from tests.method.votes.world import ALL, EVERY_WEIGHT, World, random_world

KS = [7, 1, ALL, 3, 12]
AXES = {
    **EVERY_WEIGHT,
    "class_weight": ["none", "balanced"],
    "tie_break": TIE_BREAKS,
    "regressor": ["mean", "median", "linear"],
    "local_ridge": [0.1],
}


@pytest.fixture(params=["classification", "regression"])
def world(request):
    return random_world(request.param, tied=True)


def everything(world, ks=KS, **axes):
    scores = tuple(name for name, score in SCORES.items() if score.task == world.task)
    return world.voting(ks, scores, ("predictions", "confusion"), **(axes or AXES))


def assert_same(tally, other):
    sums, others = tally.sums(), other.sums()
    assert sums.keys() == others.keys()
    for name in sums:
        np.testing.assert_allclose(sums[name], others[name], atol=1e-9, err_msg=name)
    np.testing.assert_allclose(tally.predictions, other.predictions, atol=1e-9)


def test_depth_order_and_batching_change_nothing(world, monkeypatch):
    voting = everything(world)
    whole = world.run(voting, depth=41)
    monkeypatch.setattr(pieces, "WORKING_BYTES", 1)
    world.block, lists = 30, world.lists(13)
    cut = world.tally(pickle.loads(pickle.dumps(voting)))
    for which in np.split(np.random.default_rng(0).permutation(len(lists.rows)), [0, 5]):
        cut.add(pick(lists, which))
    assert_same(cut, whole)


def test_lists_may_come_once_for_each_part_of_the_ks(world):
    voting = everything(world)
    parts, some = world.tally(voting), np.isin(KS, [3, 12])
    parts.add(world.lists(13), some)
    parts.add(world.lists(41), ~some)
    assert_same(parts, world.run(voting))


def test_a_cell_does_not_depend_on_the_others(world):
    voting = everything(world)
    together = world.run(voting).predictions
    for number in range(0, len(voting.ballots), 5):
        column = number // 5 % len(KS)
        alone = world.predict(KS[column], **voting.ballots[number])
        np.testing.assert_allclose(alone, together[0, number, column].squeeze(), atol=1e-9)


def test_queries_and_distance_ties_are_counted():
    world = World([1, 1, 2, 3, 3], [0] * 5, [0, 1.9, 0], [0] * 3)
    tally = world.tally(world.voting([5, 1, 2, 4, ALL], ("accuracy",)))
    tally.add(pick(world.lists(6), slice(2)))
    sums = tally.sums()
    assert sums["n_test"].tolist() == [[[2]]]
    assert sums["distance_ties"].tolist() == [[[0, 1, 1, 2, 0]]]
    assert np.isnan(tally.predictions[0, 0, 0, :, 0]).tolist() == [False, False, True]


def test_impossible_cells_leave_the_possible_ones_alone(world):
    world.distances[1, 0] = world.distances[1, 1, 2:] = ALL
    wide = world.run(everything(world, [3, 10**9, ALL])).predictions
    narrow = world.run(everything(world, [3])).predictions
    np.testing.assert_allclose(wide[:, :, 0, 2:], narrow[:, :, 0, 2:], atol=1e-9)


@pytest.mark.parametrize(
    ("ks", "bandwidth", "passes"), [([3], 0.0, 0), ([3, ALL], 1.0, 2), ([3, ALL], 0.0, 4)]
)
def test_ballots_share_their_passes_over_the_rows(world, ks, bandwidth, passes):
    world.run(everything(world, ks, **AXES | {"bandwidth": [bandwidth]}))
    assert world.passes == passes


def peak_of_a_global_model(n_rows, axes):
    world = random_world("regression" if axes else "classification", False, 1, 3, n_rows)
    world.block = 500
    tally, lists = world.tally(world.voting([ALL], weights=["gaussian"], **axes)), world.lists(2)
    tracemalloc.start()
    tally.add(lists)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth_of_the_peak(axes):
    peak_of_a_global_model(10, axes)  # Loads the kernels.
    return peak_of_a_global_model(20_000, axes) / peak_of_a_global_model(2000, axes)


def test_a_global_model_needs_no_more_memory_for_more_rows():
    cases = [{}, {"regressor": ["linear"]}, {"regressor": ["interpolate"]}]
    growths = run_alone(growth_of_the_peak, cases)
    assert max(growths) < 1.5, growths


def test_half_a_million_cells():
    world = random_world("classification", tied=False, n_rows=16_000, n_queries=3)
    axes = {"weights": EVERY_WEIGHT["weights"], "tie_break": TIE_BREAKS}
    voting = world.voting(range(1, 15_626), ("accuracy",), (), **axes)
    sums = world.run(voting).sums()
    assert sums["hits"][0].size == 500_000
    assert sum(values[0].nbytes for values in sums.values()) == pytest.approx(
        voting.bytes_per_search, rel=0.01
    )
    for number, ballot in enumerate(voting.ballots[::4]):
        hits = (world.predict(9000, **ballot) == world.truth).sum()
        assert sums["hits"][0, 4 * number, 8999] == hits

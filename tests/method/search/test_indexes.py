"""Every fast way of searching gives the plain search's lists, bit for bit."""

from functools import partial

import numpy as np
import pytest

from knnsweep.kernels.lists import Tagged, empty_lists
from knnsweep.kernels.minkowski import Norm
from knnsweep.method.search import adaptive, hashed, pruned, subspace
from knnsweep.method.search.adaptive import AdaptiveIndex, local_dimension
from knnsweep.method.search.experience import Experience
from knnsweep.method.search.geometry import Minkowski
from knnsweep.method.search.hashed import HashedIndex, Hashing
from knnsweep.method.search.plain import Block, Index
from knnsweep.method.search.pruned import PrunedIndex
from knnsweep.method.search.tree import TreeIndex, tree_order
from knnsweep.method.slicing import spans
from tests import oracle

WIDTH = 21


def far_clusters(random, shape):
    return random.normal(size=shape) + 1e5 * random.integers(3, size=(shape[0], 1))


def wild_rows(random, shape):
    return random.normal(size=shape) * 10.0 ** random.choice([0, 0, 0, 12, 40], (shape[0], 1))


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "float32": lambda random, shape: random.normal(size=shape).astype(np.float32),
    "ties": lambda random, shape: random.integers(3, size=shape).astype(float),
    "bytes and beyond": lambda random, shape: np.rint(random.standard_t(2, shape) * 20),
    "one row": lambda random, shape: np.full(shape, 0.1),
    "offset": lambda random, shape: 1e9 + random.normal(size=shape),
    "tiny": lambda random, shape: 1e-300 * random.normal(size=shape),
    "subnormal": lambda random, shape: 1e-318 * random.normal(size=shape),
    "huge": lambda random, shape: 1e250 * random.standard_cauchy(shape),
    "uneven features": lambda random, shape: random.normal(size=shape) * 10.0 ** np.arange(WIDTH),
    "far clusters": far_clusters,
    "wild rows": wild_rows,
}
NORMS = {
    "words and bytes": [(1, WIDTH), (2, WIDTH)],
    "powers": [(p, WIDTH) for p in (0.3, 1.5, 3, 4, 5, 7, 9, 31.5, 32, 100, np.inf)],
    "widths": [(p, width) for p in (0.5, 1, 2, 3, np.inf) for width in range(1, WIDTH + 1)],
}


def search(make_index, X, queries, norms, depth, blocks=1):
    """Rows with the same remainder by 7 are barred to each other, as in folds."""
    geometry = Minkowski([Norm(float(p), width, False) for p, width in norms])
    lists, rows = empty_lists(len(norms), len(queries), depth), np.arange(len(X), dtype=np.int32)
    tagged = Tagged(geometry.queries(queries), rows[: len(queries)] % 7)
    for some in spans(len(X), -(-len(X) // blocks)):
        make_index(Block(rows[some], X[some], rows[some] % 7), geometry).search(tagged, lists)
    return lists


def assert_same(lists, expected):
    np.testing.assert_array_equal(lists.rows, expected.rows)
    np.testing.assert_array_equal(lists.distances, expected.distances)


@pytest.mark.parametrize("norms", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_pruning_loses_no_neighbour(kind, norms):
    rows = KINDS[kind](np.random.default_rng(0), (420, WIDTH))
    X, queries = rows[10:], rows[:14]
    everything = search(Index, X, queries, NORMS[norms], 500)
    for depth, blocks in (1, 1), (11, 3), (300, 1), (500, 2):
        expected = type(everything)(*(side[..., :depth] for side in everything))
        assert_same(search(PrunedIndex, X, queries, NORMS[norms], depth, blocks), expected)


@pytest.mark.parametrize("copies", [1, 3, 7])
@pytest.mark.parametrize("kind", KINDS)
def test_a_sketch_of_quads_loses_no_neighbour(monkeypatch, kind, copies):
    monkeypatch.setattr(pruned, "quickest_kind", lambda *sizes: "quads")
    random = np.random.default_rng(5)
    rows = np.hstack([KINDS[kind](random, (1300, WIDTH)) for _ in range(copies)])
    arguments = rows[10:], rows[:40], [(2, WIDTH * copies)], 5, 2
    assert_same(search(PrunedIndex, *arguments), search(Index, *arguments))


@pytest.mark.parametrize("kind", KINDS)
def test_the_tree_loses_no_neighbour(kind):
    """The sizes give trees of one, two and three levels, and lists longer than a block."""
    rows = KINDS[kind](np.random.default_rng(1), (4500, WIDTH))
    norms = [(1, 2), (2, 1), (2, 3), (2, WIDTH), (3, 2), (3.5, 3), (50, 3), (np.inf, 4)]
    for n_rows, depth, blocks in (11, 2, 1), (600, 9, 2), (600, 400, 2), (4500, 1, 1):
        arguments = rows[10:n_rows], rows[: min(n_rows - 10, 20)], norms, depth, blocks
        assert_same(search(TreeIndex, *arguments), search(Index, *arguments))


def on_a_surface(random, shape):
    return np.sin(random.random((shape[0], 2)) @ random.normal(size=(2, shape[1])))


@pytest.mark.parametrize(("draw", "expected"), [(on_a_surface, True), (KINDS["normal"], False)])
def test_a_tree_is_chosen_where_the_rows_fill_few_dimensions(draw, expected):
    rows, experience = draw(np.random.default_rng(8), (40_000, WIDTH)), Experience(n_queries=9999)
    arguments = rows[10:], rows[:40], [(1, WIDTH), (2, WIDTH)], 11
    lists = search(partial(AdaptiveIndex, experience=experience), *arguments)
    assert experience.suits_a_tree is expected
    assert_same(lists, search(Index, *arguments))


def test_a_tree_that_loses_its_trial_is_not_used(monkeypatch):
    monkeypatch.setattr(adaptive, "local_dimension", lambda distances: 2)
    rows, experience = np.random.default_rng(9).random((20_000, WIDTH)), Experience(n_queries=9999)
    search(partial(AdaptiveIndex, experience=experience), rows, rows[:20], [(2, WIDTH)], 11)
    assert experience.suits_a_tree is False


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_the_local_dimension_of_a_cube_is_its_own(dimension):
    rows = np.random.default_rng(10).random((5100, dimension))
    distances = oracle.distances(rows[:100], rows[100:], "minkowski", 2)
    assert local_dimension(distances) == pytest.approx(dimension, rel=0.15)


def test_leaves_are_compact():
    points = np.random.default_rng(6).random((2**12, 2), np.float32) - np.float32(0.5)
    order = tree_order(points, 16)
    assert sorted(order) == list(range(len(points)))
    assert np.ptp(points[order].reshape(-1, 16, 2), axis=1).prod(axis=1).sum() < 1


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("kind", ["normal", "ties", "far clusters", "wild rows"])
def test_pruning_within_buckets_finds_what_measuring_them_all_does(monkeypatch, kind, p):
    rows = KINDS[kind](np.random.default_rng(7), (700, WIDTH))
    hashing, found = Hashing.draw(rows, p, (3, 6), seed=0), []
    for share in 0, np.inf:
        monkeypatch.setattr(hashed, "_SHARE_WORTH_ESTIMATES", share)
        index = partial(HashedIndex, hashing=hashing, experience=Experience())
        found.append(search(index, rows[10:], rows[:200], [(p, WIDTH)], 30, 2))
    assert_same(*found)
    buckets, listed = hashing.buckets(rows), found[0].rows[0]
    shares_one = (buckets[:, :200, None] == buckets[:, 10:][:, listed]).any(axis=0)
    assert shares_one[listed >= 0].all()


@pytest.mark.parametrize("outlier", [1, 1e9, 1e30])
def test_a_subspace_loses_no_neighbour(monkeypatch, outlier):
    monkeypatch.setattr(subspace, "may_pay", lambda *sizes: True)
    random = np.random.default_rng(2)
    rows = random.normal(size=(3000, 6)) @ random.normal(size=(6, 200)) + 1e3
    rows += 0.05 * random.normal(size=rows.shape)
    rows[::97] *= outlier
    experience, arguments = Experience(), (rows[10:], rows[:40], [(2, 200)], 11, 2)
    lists = search(lambda *own: PrunedIndex(*own, experience), *arguments)
    assert experience.basis.shape == (200, 16)
    assert_same(lists, search(Index, *arguments))


@pytest.mark.parametrize("n_rows", [129, 150, 161])
def test_a_subspace_is_found_in_a_block_with_fewer_rows_than_directions(monkeypatch, n_rows):
    monkeypatch.setattr(subspace, "may_pay", lambda *sizes: True)
    random = np.random.default_rng(2)
    rows = random.normal(size=(n_rows, 6)) @ random.normal(size=(6, 784))
    experience, arguments = Experience(), (rows, rows[:40] + 0.1, [(2, 784)], 1)
    lists = search(lambda *own: PrunedIndex(*own, experience), *arguments)
    assert experience.basis.shape == (784, 16)
    assert_same(lists, search(Index, *arguments))


def test_noise_has_no_subspace():
    noise = np.random.default_rng(3).standard_normal((1200, 400), np.float32)
    assert subspace.leading_directions(noise) is None


@pytest.mark.parametrize(("p", "coarse"), [(1, "bytes"), (2, "quads")])
def test_a_coarse_sketch_is_dropped_only_where_it_rules_little_out(p, coarse):
    random = np.random.default_rng(4)
    for kind, expected in ("normal", coarse), ("far clusters", "floats"):
        rows, experience = KINDS[kind](random, (3000, 64)), Experience()
        search(lambda *own, e=experience: PrunedIndex(*own, e), rows, rows[:400], [(p, 64)], 5, 2)
        assert experience.kinds == {0: expected}


@pytest.mark.parametrize(("outliers", "kinds"), [(2, set()), (9, {"floats"})])
@pytest.mark.parametrize(("p", "coarse"), [(1, "bytes"), (2, "quads")])
def test_outlying_queries_are_searched_again_and_slow_no_other(p, coarse, outliers, kinds):
    rows = np.random.default_rng(11).normal(size=(6400, 64))
    rows[: 40 * outliers : 40] *= 1000
    experience, indexes = Experience(), []

    def index(block, geometry):
        indexes.append(PrunedIndex(block, geometry, experience))
        return indexes[-1]

    arguments = rows[400:], rows[:400], [(p, 64)], 5, 2
    assert_same(search(index, *arguments), search(Index, *arguments))
    assert experience.kinds == {0: coarse}
    assert {kind for own in indexes for kind, _ in own._sketches} == {coarse, *kinds}


def test_a_query_that_is_searched_again_keeps_its_other_lists():
    rows = np.random.default_rng(12).normal(size=(4200, 64))
    rows[:200:20] *= 1000
    arguments = rows[200:], rows[:200], [(1, 64), (2, 64), (3, 64)], 5, 2
    assert_same(search(PrunedIndex, *arguments), search(Index, *arguments))


def test_a_sum_on_the_edge_of_rounding_is_added_in_feature_order():
    """Added in order, the small terms vanish one by one. Added in lanes, they tip the rounding."""
    row = np.array([1 + 2.0**-32, *[2.0**-54] * 63])
    lists = search(PrunedIndex, np.stack([row, row]), np.zeros((6, 64)), [(1, 64)], 1)
    assert (lists.distances == 1.0).all()
    assert oracle.distances(np.zeros((1, 64)), row[None], "minkowski", 1).item() == 1.0

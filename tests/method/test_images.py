from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits

from knnsweep.axes.metrics import METRICS, Metric
from knnsweep.errors import FitError
from knnsweep.kernels import deformation, tangent
from knnsweep.method.images import image_distances

IMAGE_METRICS = [name for name, metric in METRICS.items() if metric.family == "image"]
MARGIN = 5
INSIDE = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


def on_background(image):
    border = np.pad(np.zeros_like(image[1:-1, 1:-1]), 1, constant_values=1)
    border = border[: image.shape[0], : image.shape[1]] == 1
    return np.pad(image, MARGIN, constant_values=np.median(image[border]))


def edges(image):
    gradients = np.stack([ndimage.sobel(on_background(image), axis) for axis in (0, 1)])
    length = np.hypot(*gradients)
    return gradients / np.sqrt(np.where(length > 0, length, 1))


def patch_costs(a, b):
    costs = []
    for move in product(range(-3, 4), repeat=2):
        if np.dot(move, move) <= 10:
            squares = ((a - np.roll(b, move, axis=(1, 2))) ** 2).sum(axis=0)
            patches = ndimage.correlate(squares, np.ones((3, 3)))[INSIDE]
            costs.append(patches * (1 + deformation.STIFFNESS * np.dot(move, move)))
    return np.min(costs, axis=0)


def naive_deformation(query, candidate):
    a, b = edges(query), edges(candidate)
    forward, backward = np.sum(patch_costs(a, b) ** 2), np.sum(patch_costs(b, a) ** 2)
    return np.sqrt(forward + deformation.BACKWARD_SHARE * backward)


def smooth_and_tangents(image):
    smooth = ndimage.gaussian_filter(on_background(image), tangent.SMOOTHING, radius=2)
    dy, dx = (gradient[INSIDE] for gradient in np.gradient(smooth))
    y, x = (axis - axis.mean() for axis in np.indices(image.shape))
    bends = [dx, dy, y * dx - x * dy, x * dx + y * dy, x * dx - y * dy, y * dx + x * dy]
    return smooth[INSIDE].ravel(), [bend.ravel() for bend in (*bends, dx**2 + dy**2)]


def naive_tangent(query, candidate):
    (a, own), (b, other) = smooth_and_tangents(query), smooth_and_tangents(candidate)
    tangents = np.transpose(own + other)
    penalty = np.diag(np.sqrt(tangent.STIFFNESS) * np.linalg.norm(tangents, axis=0))
    system, wanted = np.vstack([tangents, penalty]), np.pad(a - b, (0, 14))
    return np.linalg.norm(system @ np.linalg.lstsq(system, wanted)[0] - wanted)


def all_pairs(metric, shape, queries, candidates):
    positions = np.tile(np.arange(len(candidates)), (len(queries), 1))
    return image_distances(METRICS[metric], shape, queries, candidates, positions)


@pytest.mark.parametrize("shape", [(8, 8), (5, 11), (9, 2), (1, 20), (1, 1)])
@pytest.mark.parametrize(
    ("metric", "naive"), [("tangent", naive_tangent), ("deformation", naive_deformation)]
)
def test_distances_follow_their_definitions(metric, naive, shape):
    X = np.random.default_rng(0).normal(size=(12, shape[0] * shape[1]))
    X[-1] = 0
    expected = [[naive(q.reshape(shape), x.reshape(shape)) for x in X[2:]] for q in X[:2]]
    np.testing.assert_allclose(all_pairs(metric, shape, X[:2], X[2:]), expected, 1e-9, 1e-12)


@pytest.mark.parametrize("metric", IMAGE_METRICS)
def test_a_distance_depends_on_its_own_pair_alone(metric):
    random = np.random.default_rng(1)
    X = random.normal(size=(20, 42))
    table = all_pairs(metric, (6, 7), X, X)
    positions = random.integers(-1, 20, size=(20, 19))
    positions[:, 8:16] = -1
    expected = np.where(positions < 0, np.inf, np.take_along_axis(table[::-1], positions, axis=1))
    np.testing.assert_array_equal(
        image_distances(METRICS[metric], (6, 7), X[::-1], X, positions), expected
    )


@pytest.mark.parametrize("metric", IMAGE_METRICS)
def test_equal_images_are_at_exactly_zero_even_when_blank(metric):
    X = np.vstack([np.random.default_rng(2).normal(size=(9, 30)), np.zeros(30), np.full(30, 0.1)])
    table = all_pairs(metric, (5, 6), X, X)
    assert not table.diagonal().any()
    assert (table[:9] > 0).sum() == 9 * 10


@pytest.mark.parametrize("metric", IMAGE_METRICS)
@pytest.mark.parametrize("factor", [1e-20, 1e20, -1])
def test_units_and_polarity_of_the_pixels_only_scale_the_distances(metric, factor):
    X = load_digits().data[:10]
    moved = (X + 3) * factor
    np.testing.assert_allclose(
        all_pairs(metric, (8, 8), moved, moved), abs(factor) * all_pairs(metric, (8, 8), X, X), 1e-8
    )


@pytest.mark.parametrize("metric", IMAGE_METRICS)
def test_shifted_digits_are_found_more_often_than_by_euclidean_distance(metric):
    originals = np.pad(load_digits().images[:40], ((0, 0), (2, 2), (2, 2)))
    shifted = np.roll(originals, 1, axis=2).reshape(40, -1)
    originals = originals.reshape(40, -1)
    euclidean = np.linalg.norm(shifted[:, None] - originals, axis=2)
    found = [
        np.mean(table.argmin(axis=1) == np.arange(40))
        for table in (euclidean, all_pairs(metric, (12, 12), shifted, originals))
    ]
    assert found[1] > 2 * found[0]


def test_pixels_that_would_overflow_are_refused():
    with pytest.raises(FitError, match="Rescale"):
        all_pairs("tangent", (2, 2), np.eye(4), -1e100 * np.eye(4))


def test_a_pickled_record_that_names_no_kernel_gives_the_same_distances():
    X = np.random.default_rng(0).random((3, 16))
    arguments = (4, 4), X, X, np.tile(np.arange(3), (3, 1))
    expected = image_distances(METRICS["tangent"], *arguments)
    found = image_distances(Metric("tangent", "image"), *arguments)
    np.testing.assert_array_equal(found, expected)

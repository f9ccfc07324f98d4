"""Which cells cannot exist, and why."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from knnsweep.axes.grid import Settings
from knnsweep.axes.metrics import metric_named
from knnsweep.axes.values import NO_LIMIT
from knnsweep.axes.weightings import WEIGHTINGS

if TYPE_CHECKING:
    from knnsweep.planning.cells import Cells

Obstacles = Iterator[tuple[np.ndarray, str]]


def obstacles(cells: "Cells") -> Obstacles:
    """Masks that broadcast over (recipes, holdouts, ballots, ks), each with its reason."""
    yield from _too_few_rows(cells)
    yield from _too_few_features(cells)
    yield from _unfit_metrics(cells)
    yield from _unfit_votes(cells)


def width(recipe: Settings, n_features: int) -> int:
    """The number of coordinates that a recipe searches in."""
    return int(min(n_features, recipe["n_features"], recipe["pca"]))


def _along(axis: int, values: Sequence[Any] | np.ndarray) -> np.ndarray:
    return np.reshape(values, [-1 if index == axis else 1 for index in range(4)])


def _recipes(cells: "Cells", read: Callable[[Settings], Any]) -> np.ndarray:
    return _along(0, [read(recipe) for recipe in cells.recipes])


def _ballots(cells: "Cells", read: Callable[[Settings], Any]) -> np.ndarray:
    return _along(2, [read(ballot) for ballot in cells.ballots])


def _least(values: np.ndarray, where: np.ndarray) -> str:
    return f"{np.broadcast_to(values, where.shape)[where].min():.0f}"


def _family(recipe: Settings) -> str:
    return metric_named(recipe["metric"]).family


def _too_few_rows(cells: "Cells") -> Obstacles:
    sizes, n_train = cells.sizes[:, :, None, None], cells.n_train[:, :, None, None]
    pools = _along(1, [holdout.n_pool for holdout in cells.holdouts])
    if cells.problem.smallest_class:
        wanted = _recipes(cells, lambda recipe: recipe["per_class"])
        rarest = _along(1, cells.problem.smallest_class)
        where = (wanted != NO_LIMIT) & (wanted > rarest)
        if where.any():
            reason = (
                f"per_class={_least(wanted, where)} needs more rows than the rarest training "
                f"class has ({rarest.min()}). Use per_class <= {rarest.min()}."
            )
            yield where, reason
    elif (where := sizes > pools).any():
        reason = (
            f"train_size={_least(sizes, where)} needs more rows than the smallest training set "
            f"has ({pools.min()}). Use train_size <= {pools.min()}, or a fraction."
        )
        yield where, reason
    ks = _along(3, np.where(cells.ks == NO_LIMIT, 1, cells.ks))
    if (where := ks > n_train).any():
        reason = (
            f"k={_least(ks, where)} needs more rows than the smallest training set has "
            f"({n_train.min()}). Use k <= {n_train.min()}, or more training rows."
        )
        yield where, reason


def _too_few_features(cells: "Cells") -> Obstacles:
    n_features = cells.problem.n_features
    kept = _recipes(cells, lambda recipe: recipe["n_features"])
    if (where := (kept != NO_LIMIT) & (kept > n_features)).any():
        reason = (
            f"n_features={_least(kept, where)} is more than the data has ({n_features}). "
            f"Use n_features <= {n_features}."
        )
        yield where, reason
    kept = np.minimum(kept, n_features)
    components = _recipes(cells, lambda recipe: recipe["pca"])
    if (where := (components != NO_LIMIT) & (components > kept)).any():
        reason = (
            f"pca={_least(components, where)} needs more components than there are features "
            f"({_least(kept, where)}). Use pca <= {_least(kept, where)}."
        )
        yield where, reason


def _unfit_metrics(cells: "Cells") -> Obstacles:
    family = _recipes(cells, _family)
    search = _recipes(cells, lambda recipe: recipe["search"])
    p = _recipes(cells, lambda recipe: recipe.get("p", np.nan))
    on_pixels = (family == "image") | _recipes(cells, lambda r: r.get("mask") == "neighbor")
    pixels = "Image metrics and mask='neighbor' compare pixels, so they"
    if cells.problem.options.image_shape is None:
        yield on_pixels, f"{pixels} need image_shape=(height, width)."
    reduced = _recipes(cells, lambda recipe: min(recipe["pca"], recipe["n_features"]) != NO_LIMIT)
    yield on_pixels & reduced, f"{pixels} cannot follow pca or n_features."
    if cells.problem.task == "regression":
        learned = _recipes(cells, lambda recipe: "ridge" in recipe)
        yield learned, "Bilinear weights are fitted to classes. For regression use pairs='none'."
    yield (
        (search == "kdtree") & ~((p >= 1) | (family == "angular")),
        "A k-d tree needs cosine, correlation or a Minkowski p >= 1. Use search='exact'.",
    )
    yield (
        (search == "lsh") & ~((p == 1) | (p == 2) | (family == "angular")),
        "LSH serves euclidean, manhattan, cosine and correlation. Use search='exact'.",
    )


def _unfit_votes(cells: "Cells") -> Obstacles:
    family, ks = _recipes(cells, _family), _along(3, cells.ks)
    inverse = _ballots(cells, lambda ballot: WEIGHTINGS[ballot["weights"]].family == "inverse")
    yield (
        inverse & (family == "similarity"),
        (
            "Inverse weights have no meaning on a similarity, whose best row is always at 0. "
            "Use a kernel such as weights='exponential'."
        ),
    )
    shortlist = _recipes(cells, lambda recipe: recipe.get("shortlist", NO_LIMIT))
    yield ks > shortlist, "An image metric ranks only its shortlist. Use k <= shortlist."
    hashed = _recipes(cells, lambda recipe: recipe["search"] == "lsh")
    yield hashed & (ks == NO_LIMIT), "k='all' reads every row, so LSH has nothing to skip."
    tying = _ballots(cells, lambda ballot: ballot["include_ties"])
    yield hashed & tying, "include_ties needs every row as far as the k-th, which LSH may miss."
    joining = _ballots(cells, lambda ballot: ballot.get("regressor") == "interpolate")
    several = _recipes(cells, lambda recipe: width(recipe, cells.problem.n_features) > 1)
    yield (
        joining & several,
        "regressor='interpolate' joins the dots of a single feature. Use one, or pca=1.",
    )

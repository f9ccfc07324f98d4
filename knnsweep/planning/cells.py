"""A grid's cells, factored into the parts that are computed once each."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from knnsweep.axes.grid import Grid, Settings, applicable, canonical
from knnsweep.axes.table import BALLOT_AXES, RECIPE_AXES
from knnsweep.axes.values import NO_LIMIT
from knnsweep.planning import meaning
from knnsweep.planning.problem import Problem


class Cells:
    """Every cell is a recipe, a holdout, a ballot and a k.

    A recipe holds the settings of the rows, fit and search stages, and a ballot those of the vote
    but k. Both are distinct, and free of axes that do not apply. A search is a recipe on a
    holdout, numbered ``recipe * len(holdouts) + holdout``.

    ``recipe_of`` gives the recipe at each point of the grid over ``recipe_dims``, and
    ``ballot_of`` likewise.
    """

    def __init__(self, grid: Grid, problem: Problem) -> None:
        self.grid, self.problem, self.holdouts = grid, problem, problem.holdouts
        self.used_axes = {"k"}
        self.recipes, self.recipe_of, self.recipe_dims = self._distinct(RECIPE_AXES)
        self.ballots, self.ballot_of, self.ballot_dims = self._distinct(BALLOT_AXES)
        self.ks = np.array(grid.values("k"), dtype=float)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.recipes), len(self.holdouts), len(self.ballots), len(self.ks)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(recipes, holdouts): the rows in each search's subset. May exceed the pool."""
        pools = np.array([holdout.n_pool for holdout in self.holdouts])
        sizes = np.empty(self.shape[:2], dtype=np.int64)
        for index, recipe in enumerate(self.recipes):
            size = recipe["train_size"]
            if recipe.get("per_class", NO_LIMIT) != NO_LIMIT:
                sizes[index] = recipe["per_class"] * self.problem.n_train_classes
            elif isinstance(size, int):
                sizes[index] = size
            else:
                # The nudge keeps 0.29 * 100 from falling to 28.
                sizes[index] = np.maximum(1, np.floor(size * pools + 1e-7))
        return sizes

    @cached_property
    def n_train(self) -> np.ndarray:
        """(recipes, holdouts): the training rows that every query of a search can use."""
        return self.sizes - np.array([holdout.kind == "loo" for holdout in self.holdouts])

    @cached_property
    def _obstacles(self) -> list[tuple[np.ndarray, str]]:
        found = meaning.obstacles(self)
        return [(where, reason) for where, reason in found if where.any()]

    @cached_property
    def possible(self) -> np.ndarray:
        """(recipes, holdouts, ballots, ks): whether each cell can exist."""
        possible = np.ones(self.shape, dtype=bool)
        for where, _ in self._obstacles:
            possible &= ~where
        return possible

    @property
    def reasons(self) -> list[str]:
        """Why some cells cannot exist."""
        return [reason for _, reason in self._obstacles]

    def _distinct(
        self, names: Sequence[str]
    ) -> tuple[tuple[Settings, ...], np.ndarray, tuple[str, ...]]:
        numbers: dict[Settings, int] = {}
        number_of = []
        for point in product(*(self.grid.values(name) for name in names)):
            settings = applicable(dict(zip(names, point, strict=True)), self.problem.task)
            self.used_axes.update(settings)
            number_of.append(numbers.setdefault(canonical(settings), len(numbers)))
        dims = tuple(name for name in names if name in self.grid.dims)
        shape = [len(self.grid.values(name)) for name in dims]
        return tuple(numbers), np.reshape(number_of, shape), dims

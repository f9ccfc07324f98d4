"""Where each recipe, holdout, ballot and k lies along a result's dimensions."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from knnsweep.planning.cells import Cells


class Layout:
    """The cells of one kind of holdout, over the swept axes, ``repeat`` and ``fold``.

    ``table`` gives the holdout at each (repeat, fold). ``recipe``, ``holdout``, ``ballot`` and
    ``k`` are index arrays that broadcast to ``shape``.
    """

    def __init__(self, cells: Cells, table: np.ndarray) -> None:
        grid = cells.grid
        self.cells, self.table = cells, table
        self.first = cells.holdouts[table[0, 0]]
        drawn = {name: n for name, n in zip(("repeat", "fold"), table.shape, strict=True) if n > 1}
        self.sizes = {name: len(grid.values(name)) for name in grid.dims} | drawn
        self.dims, self.shape = tuple(self.sizes), tuple(self.sizes.values())
        self.holdout_dims = tuple(drawn)
        self.recipe = self._along(cells.recipe_of, cells.recipe_dims)
        self.holdout = self._along(table.reshape(tuple(drawn.values())), self.holdout_dims)
        self.ballot = self._along(cells.ballot_of, cells.ballot_dims)
        self.k = np.arange(len(cells.ks)).reshape([-1 if dim == "k" else 1 for dim in self.dims])

    def spread(self, values: np.ndarray, *trailing: str) -> xr.Variable:
        """From (recipes, holdouts, ballots, ks, ...) to every dimension."""
        picked = values[self.recipe, self.holdout, self.ballot, self.k]
        return plain_variable((*self.dims, *trailing), np.asarray(picked, dtype=values.dtype))

    def per_search(self, values: np.ndarray, axes: Sequence[str]) -> xr.Variable:
        """From (recipes, holdouts) to ``axes``, repeat and fold, which it alone depends on."""
        kept, first = self.only(axes)
        picked = values[self.recipe[first], self.holdout[first]]
        return plain_variable(kept, np.asarray(picked, dtype=values.dtype))

    def only(self, axes: Sequence[str]) -> tuple[list[str], tuple[slice | int, ...]]:
        """The dimensions among ``axes``, repeat and fold, and an index that drops the others."""
        kept = [dim for dim in self.dims if dim in axes or dim in self.holdout_dims]
        return kept, tuple(slice(None) if dim in kept else 0 for dim in self.dims)

    def per_holdout(self, values: np.ndarray) -> xr.Variable:
        """From a value for each entry of ``table`` to repeat and fold."""
        return plain_variable(self.holdout_dims, values.reshape(self.shape[self._n_axes :]))

    def flatten(self, variable: xr.Variable) -> np.ndarray:
        """A spread variable as (points of the grid, entries of ``table``)."""
        return variable.values.reshape(math.prod(self.shape[: self._n_axes]), -1)

    @property
    def _n_axes(self) -> int:
        return len(self.cells.grid.dims)

    def _along(self, index: np.ndarray, dims: tuple[str, ...]) -> np.ndarray:
        ordered = index.transpose([dims.index(dim) for dim in self.dims if dim in dims])
        return ordered.reshape([size if dim in dims else 1 for dim, size in self.sizes.items()])


def plain_variable(dims: Sequence[str], values: np.ndarray) -> xr.Variable:
    # The usual path has pandas inspect and copy every array of objects.
    return xr.Variable(dims, values, fastpath=True)


def holdout_table(cells: Cells, *kinds: str) -> np.ndarray | None:
    """The numbers of the holdouts of ``kinds``, as (repeats, folds, inner folds)."""
    found = sorted(
        ((holdout.repeat, holdout.fold, holdout.inner), number)
        for number, holdout in enumerate(cells.holdouts)
        if holdout.kind in kinds
    )
    if not found:
        return None
    places, numbers = zip(*found, strict=True)
    return np.array(numbers).reshape([len(set(axis)) for axis in zip(*places, strict=True)])

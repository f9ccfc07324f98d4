"""One score of a result, averaged over folds and repeats: how its cells stand."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from knnsweep.axes.scores import SCORES
from knnsweep.errors import InputError, did_you_mean

DRAWS = ("repeat", "fold")
MEASURES = {
    "recall": ("recall", True),
    "seconds": ("seconds", False),
    "vote_ties": ("share of tied votes", False),
    "distance_ties": ("share of tied distances", False),
}
"""What a cell has besides scores: a label, and whether greater is better."""
_PREFIXES = {"test_": "test ", "inner_": "inner "}
# Sums of floats agree only to rounding from run to run, which must not choose the winner.
_RANKED_BITS = 40


def score_names(result: xr.Dataset) -> list[str]:
    """The variables that cells can be ranked by, the sweep's first score first."""
    if not isinstance(result, xr.Dataset):
        is_score = isinstance(result, xr.DataArray)
        hint = " To use one of its scores, pass score=." if is_score else ""
        raise InputError(
            f"Expected the Dataset that sweep or open_results returns, not a "
            f"{type(result).__name__}.{hint}"
        )
    names = dict.fromkeys([*np.atleast_1d(result.attrs.get("scores", [])).tolist(), *SCORES])
    spelt = [prefix + name for prefix in ("", *_PREFIXES) for name in names]
    return [name for name in spelt if name in result.data_vars]


def average(values: xr.DataArray) -> xr.DataArray:
    """The mean over folds and repeats. NaN if any of them is."""
    return values.mean([dim for dim in DRAWS if dim in values.dims], skipna=False)


class Standings:
    """The cells of ``result`` by one score. Arrays have one dimension for each of ``axes``."""

    def __init__(self, result: xr.Dataset, score: str | None = None) -> None:
        names = score_names(result)
        if not names:
            raise InputError("This Dataset holds no score, so it is not the result of a sweep.")
        if score not in names and score in result.data_vars:
            raise InputError(
                f"Cells are ranked by {', '.join(names)}, but not by {score}. "
                f"Read it as result[{score!r}]."
            )
        if score is not None and score not in names:
            raise InputError(
                f"score={score!r} is not in this result, which has {', '.join(names)}."
                f"{did_you_mean(score, names)} Ask the sweep for others with scores=."
            )
        score = score or names[0]
        prefix = next((prefix for prefix in _PREFIXES if score.startswith(prefix)), "")
        self.kind = SCORES[score.removeprefix(prefix)]
        label = _PREFIXES.get(prefix, "") + self.kind.label
        self._read(result, score, label, self.kind.greater_is_better)

    def _read(self, result: xr.Dataset, name: str, label: str, greater_is_better: bool) -> None:
        self.result, self.score, self.label = result, name, label
        self.sign = 1 if greater_is_better else -1
        self.values = result[self.score].reset_coords(drop=True).compute()
        self.axes = tuple(str(dim) for dim in self.values.dims if dim not in DRAWS)
        self.mean: np.ndarray = average(self.values).values

    def coordinate(self, axis: str) -> np.ndarray:
        return self.values[axis].values

    @cached_property
    def merit(self) -> np.ndarray:
        """Greater is better. NaN for a cell that is not ranked."""
        fraction, exponent = np.frexp(self.sign * self.mean)
        return np.ldexp(np.rint(fraction * 2.0**_RANKED_BITS), exponent - _RANKED_BITS)

    @cached_property
    def n_ranked(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.mean)))

    @cached_property
    def winner(self) -> tuple[int, ...]:
        """The position of the best cell. Of equal cells, the first in the grid."""
        if not self.n_ranked:
            raise InputError(
                f"No cell has its {self.score} in every fold and repeat, so none can be ranked. "
                "If the sweep was interrupted, run it again with the same store to finish it."
            )
        return self.position(int(np.nanargmax(self.merit)))

    def order(self) -> np.ndarray:
        """Flat positions of the ranked cells, best first."""
        return np.argsort(-self.merit.ravel(), kind="stable")[: self.n_ranked]

    def position(self, flat: int) -> tuple[int, ...]:
        return tuple(int(index) for index in np.unravel_index(flat, self.mean.shape))

    def cell(self, position: tuple[int, ...]) -> dict[str, Any]:
        """The coordinates at a position, as plain Python values."""
        return {
            axis: self.values.get_index(axis)[index : index + 1].tolist()[0]
            for axis, index in zip(self.axes, position, strict=True)
        }

    def profile(self, axis: str) -> np.ndarray:
        """At each value of ``axis``, the best score that the other axes can reach."""
        others = tuple(index for index, name in enumerate(self.axes) if name != axis)
        return self.sign * np.fmax.reduce(self.sign * self.mean, axis=others)

    @property
    def error(self) -> np.ndarray:
        """The standard error of ``mean``. NaN where the result cannot give one."""
        return self._error[0]

    @property
    def error_basis(self) -> str | None:
        """What the standard error was taken from."""
        return self._error[1]

    @property
    def folds_were_reduced(self) -> bool:
        """As by ``result.mean("fold")``, after which ``n_test`` undercounts the rows scored."""
        settings = json.loads(self.result.attrs.get("settings", "{}"))
        had_folds = isinstance(settings.get("cv"), int) and not self.score.startswith("test_")
        return had_folds and "fold" not in self.result.coords

    @cached_property
    def _error(self) -> tuple[np.ndarray, str | None]:
        values = self.values
        folds, repeats = (values.sizes.get(dim, 1) for dim in ("fold", "repeat"))
        draws = [dim for dim in DRAWS if dim in values.dims]
        if folds > 1:
            # Repeats reuse the same rows, so they steady the spread but do not divide it.
            variance = values.var(draws, ddof=1, skipna=False).values / folds
            return np.sqrt(variance), f"the spread of {folds} folds"
        if self.folds_were_reduced:
            return np.full(self.mean.shape, np.nan), None
        parts = {}
        if (of_rows := self._variance_over_rows()) is not None:
            parts["the rows scored"] = of_rows
        if repeats > 1:
            spread = values.var(draws, ddof=1, skipna=False).values
            parts[f"the spread of {repeats} repeats"] = spread / repeats
        if not parts:
            return np.full(self.mean.shape, np.nan), None
        return np.sqrt(sum(parts.values())), " and ".join(parts)

    def _variance_over_rows(self) -> np.ndarray | None:
        """What the luck of the rows scored adds. Repeats score the same rows."""
        if f"{self.score}_se" in self.result:
            return self._per_cell(self.result[f"{self.score}_se"] ** 2)
        name = self.score.removesuffix(self.kind.name) + "n_test"
        if not self.kind.is_share or name not in self.result:
            return None
        rows = self._per_cell(self.result[name])
        return np.abs(self.mean * (1 - self.mean)) / np.where(rows > 0, rows, np.nan)

    def _per_cell(self, values: xr.DataArray) -> np.ndarray:
        sizes = dict(zip(self.axes, self.mean.shape, strict=True))
        return average(values).variable.set_dims(sizes).values


class Readings(Standings):
    """The cells by one of ``MEASURES``, which can be drawn but choose no cell."""

    def __init__(self, result: xr.Dataset, name: str) -> None:
        self._read(result, name, *MEASURES[name])

    def _variance_over_rows(self) -> None:
        return None

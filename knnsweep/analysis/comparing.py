"""Whether two cells really differ."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from knnsweep.analysis.predictions import was_scored, with_predictions
from knnsweep.analysis.rendering import printable
from knnsweep.analysis.significance import mcnemar, paired_t
from knnsweep.axes.scores import SCORES
from knnsweep.axes.table import AXES
from knnsweep.errors import InputError, did_you_mean
from knnsweep.results.standings import DRAWS, Standings, average, spell, word

Cell = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of ``compare``. ``difference`` is the score of ``a`` less that of ``b``."""

    score: str
    a: dict[str, Any]
    b: dict[str, Any]
    score_a: float
    score_b: float
    test: str
    statistic: float
    p_value: float
    notes: tuple[str, ...]

    @property
    def difference(self) -> float:
        return self.score_a - self.score_b

    def __repr__(self) -> str:
        lines = [
            f"a: {self.score} {self.score_a:.4g}  {spell(self.a)}",
            f"b: {self.score} {self.score_b:.4g}  {spell(self.b)}",
            f"a - b = {self.difference:+.3g}, p = {self.p_value:.2g} ({self.test})",
            *self.notes,
        ]
        return "\n".join(printable(line) for line in lines)


@dataclass(frozen=True)
class _Side:
    cell: dict[str, Any]
    result: xr.Dataset
    """Cut down to the cell."""
    was_chosen: bool


def compare(
    result: xr.Dataset,
    a: Any,
    b: Any = None,
    *,
    score: str | None = None,
    data: Any = None,
    y: Any = None,
    test: Any = None,
    groups: Any = None,
) -> Comparison:
    """Test two cells as a pair.

    On folds this is the corrected resampled t-test. On a test set or under leave-one-out it is
    the exact McNemar test for accuracy; for rmse, mae or several repeats, a t-test over the rows.

    Parameters
    ----------
    result : xarray.Dataset
    a, b : dict or pandas.Series
        Two cells of ``result``, or rows of its summary. An axis left out takes its best value.
        Or give another result on the same splits as ``a``, and no ``b``, to compare the best cell
        of each; cut them with ``sel`` to compare other cells.
    score : str, optional
        The default is the sweep's first score. ``"test_accuracy"`` compares on the test rows of
        a result that has folds too.
    data, y, test, groups : optional
        As given to ``sweep``. Tests over rows run the two cells again unless their predictions
        were kept, and need these if the data did not come from ``load``.

    Returns
    -------
    Comparison
        With ``difference``, ``p_value``, ``statistic``, ``test`` and the two cells.

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=[1, 200])
    >>> outcome = ks.compare(result, {"k": 1}, {"k": 200})
    >>> outcome.difference > 0, outcome.p_value < 0.01
    (True, True)
    """
    standings = Standings(result, score)
    score = standings.score
    a, b = (it[list(standings.axes)].to_dict() if _is_row(it, standings) else it for it in (a, b))
    if isinstance(a, xr.Dataset) and b is None:
        sides = _pick(result, {}, score), _pick(a, {}, score)
        _check_paired(sides[0].result, sides[1].result, score)
    elif isinstance(a, Mapping) and isinstance(b, Mapping) and not isinstance(a, xr.Dataset):
        sides = _pick(result, a, score), _pick(result, b, score)
    else:
        raise InputError(
            "compare takes a result and two of its cells, as in compare(result, {'k': 1}, "
            "{'k': 5}), or two results, as in compare(result, other)."
        )
    first, second = (side.result for side in sides)
    if first[score].sizes.get("fold", 1) > 1:
        outcome = _on_folds(first, second, score)
    else:
        arrays = {"data": data, "y": y, "test": test, "groups": groups}
        terms = [_row_terms(cell, score, standings.kind.name, arrays) for cell in (first, second)]
        outcome = _on_rows(terms[0], terms[1], standings.kind.name)
    score_a, score_b = float(average(first[score])), float(average(second[score]))
    cell_a, cell_b = (side.cell for side in sides)
    return Comparison(score, cell_a, cell_b, score_a, score_b, *outcome, notes=_notes(sides, score))


def _is_row(given: Any, standings: Standings) -> bool:
    return isinstance(given, pd.Series) and set(standings.axes) <= set(given.index)


def _pick(result: xr.Dataset, wanted: Cell, score: str) -> _Side:
    axes = Standings(result, score).axes
    fixed = {}
    for name, value in wanted.items():
        if name not in axes:
            raise InputError(
                f"{name!r} is not swept in this result, whose axes are: "
                f"{', '.join(axes) or 'none'}.{did_you_mean(name, axes)}"
            )
        words = [word(name, held) for held in result.get_index(name)]
        if word(name, value) not in words:
            shown = ", ".join(words[:20]) + (", ..." if len(words) > 20 else "")
            raise InputError(f"{name}={value!r} is not in this result, which has {shown}.")
        fixed[name] = [words.index(word(name, value))]
    rest = Standings(result.isel(fixed), score)
    if not rest.n_ranked and wanted:
        raise InputError(f"{spell(dict(wanted))} is missing or impossible. Compare another cell.")
    cut = rest.result.isel(dict(zip(rest.axes, rest.winner, strict=True)))
    held = {str(name): value.item() for name, value in cut.coords.items() if name in AXES}
    return _Side(held | rest.cell(rest.winner), cut, rest.n_ranked > 1)


def _check_paired(first: xr.Dataset, second: xr.Dataset, score: str) -> None:
    def splits(cell: xr.Dataset) -> dict[str, Any]:
        return {
            "labels, groups, seed or folds": cell.attrs.get("splits"),
            "evaluation": cell.attrs.get("evaluation"),
            "test_size": json.loads(cell.attrs.get("settings", "{}")).get("test_size"),
            **{f"{d}s": cell[d].values.tolist() if d in cell[score].coords else 0 for d in DRAWS},
        }

    for name, value in splits(first).items():
        if value != splits(second)[name]:
            raise InputError(
                f"The two results differ in their {name}, so their scores do not pair up. "
                "Sweep both with the same rows, cv, repeats and seed."
            )


def _on_folds(first: xr.Dataset, second: xr.Dataset, score: str) -> tuple[str, float, float]:
    differences = (first[score].variable - second[score].variable).values.ravel()
    n_train = max(float(cell["n_train"].mean()) for cell in (first, second))
    overlap = float(first["n_test"].mean()) / n_train
    return f"corrected resampled t-test on {differences.size} folds", *paired_t(
        differences, overlap
    )


def _row_terms(cell: xr.Dataset, score: str, kind: str, arrays: dict[str, Any]) -> xr.DataArray:
    """Each row's part of the score, NaN where it was not scored."""
    prefix = score.removesuffix(kind)
    if prefix != "test_" and (cell.attrs.get("evaluation") == "cv" or "fold" in cell.coords):
        raise InputError("Comparing on folds needs at least two. Pass the result with its folds.")
    if (per_row := SCORES[kind].per_row) is None:
        comparable = ", ".join(name for name in SCORES if SCORES[name].per_row)
        raise InputError(
            f"Without folds, cells can be compared by {comparable}, but not {kind}. "
            "Pass one of those as score=, or sweep with cv=5."
        )
    if f"{prefix}predictions" not in cell:
        cell = with_predictions(cell, score, **arrays)
    predicted = cell[f"{prefix}predictions"].reset_coords(drop=True).compute()
    truth = cell[f"{prefix}truth"].reset_coords(drop=True)
    terms = per_row(predicted, truth).astype(float).where(was_scored(predicted))
    return terms.mean("target", skipna=False) if "target" in terms.dims else terms


def _on_rows(first: xr.DataArray, second: xr.DataArray, kind: str) -> tuple[str, float, float]:
    differences = first - second
    repeats = differences.sizes.get("repeat", 1)
    if "repeat" in differences.dims:
        # Repeats score the same rows again, so a row counts once, with its mean.
        scored = differences.count("repeat")
        differences = differences.sum("repeat") / scored.where(scored > 0)
    values = differences.values[differences.notnull().values]
    if kind == "accuracy" and repeats == 1:
        only_a, only_b = int((values > 0).sum()), int((values < 0).sum())
        name = f"exact McNemar test: only a is right on {only_a} rows, only b on {only_b}"
        return name, *mcnemar(only_a, only_b)
    if values.size < 2:
        raise InputError(f"A t-test needs at least 2 scored rows, and there is {values.size}.")
    return f"paired t-test on {values.size} rows", *paired_t(values)


def _notes(sides: tuple[_Side, _Side], score: str) -> tuple[str, ...]:
    notes = []
    by_rows = "fold" not in sides[0].result[score].dims
    if any(side.was_chosen for side in sides):
        notes.append(
            "A cell was picked as the best on these same rows, which p does not allow for."
        )
    if (
        by_rows
        and not score.startswith("test_")
        and sides[0].result.attrs.get("evaluation") == "loo"
    ):
        notes.append("Left-out rows share their training rows, so p is approximate.")
    if by_rows and any(side.cell.get("tie_break") == "expected" for side in sides):
        notes.append("The test needs one label a row, so it breaks expected ties by the nearest.")
    return tuple(notes)

"""Whether two cells really differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from knnsweep.analysis import significance
from knnsweep.analysis.picking import Picked, pick
from knnsweep.analysis.predictions import was_scored, with_predictions
from knnsweep.analysis.printable import printable
from knnsweep.analysis.settings import recorded_options
from knnsweep.axes.scores import SCORES
from knnsweep.errors import InputError
from knnsweep.results.standings import DRAWS, Standings, average
from knnsweep.results.wording import spell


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
    first, second = _two_cells(standings, a, b)
    if first.result[score].sizes.get("fold", 1) > 1:
        outcome = _on_folds(first.result, second.result, score)
    else:
        arrays = {"data": data, "y": y, "test": test, "groups": groups}
        terms_a, terms_b = (_row_terms(it.result, standings, arrays) for it in (first, second))
        outcome = significance.over_rows(terms_a - terms_b, standings.kind.name == "accuracy")
    return Comparison(
        score=score,
        a=first.cell,
        b=second.cell,
        score_a=float(average(first.result[score])),
        score_b=float(average(second.result[score])),
        notes=_notes(first, second, score),
        **outcome._asdict(),
    )


def _two_cells(standings: Standings, a: Any, b: Any) -> tuple[Picked, Picked]:
    if isinstance(a, xr.Dataset) and b is None:
        first, second = pick(standings, {}), pick(Standings(a, standings.score), {})
        _require_same_splits(first.result, second.result, standings.score)
        return first, second
    wanted_a, wanted_b = _as_cell(a, standings.axes), _as_cell(b, standings.axes)
    return pick(standings, wanted_a), pick(standings, wanted_b)


def _as_cell(given: Any, axes: tuple[str, ...]) -> Mapping[str, Any]:
    if isinstance(given, pd.Series) and set(axes) <= set(given.index):
        return {axis: given[axis] for axis in axes}
    if isinstance(given, Mapping) and not isinstance(given, xr.Dataset):
        return given
    raise InputError(
        "compare takes a result and two of its cells, as in compare(result, {'k': 1}, "
        "{'k': 5}), or two results, as in compare(result, other)."
    )


def _require_same_splits(first: xr.Dataset, second: xr.Dataset, score: str) -> None:
    of_first, of_second = _splits_of(first, score), _splits_of(second, score)
    for name in of_first:
        if of_first[name] != of_second[name]:
            raise InputError(
                f"The two results differ in their {name}, so their scores do not pair up. "
                "Sweep both with the same rows, cv, repeats and seed."
            )


def _splits_of(cell: xr.Dataset, score: str) -> dict[str, Any]:
    """What decides the rows that are scored, under the names that an error gives."""
    splits = {
        "labels, groups, seed or folds": cell.attrs.get("splits"),
        "evaluation": cell.attrs.get("evaluation"),
        "test_size": recorded_options(cell).get("test_size"),
    }
    for draw in DRAWS:
        splits[f"{draw}s"] = cell[draw].values.tolist() if draw in cell[score].coords else 0
    return splits


def _on_folds(first: xr.Dataset, second: xr.Dataset, score: str) -> significance.Significance:
    if not all(name in cell for cell in (first, second) for name in ("n_train", "n_test")):
        raise InputError("Comparing on folds needs n_train and n_test. Pass the result with them.")
    differences = (first[score].variable - second[score].variable).values.ravel()
    n_train = max(float(cell["n_train"].mean()) for cell in (first, second))
    return significance.over_folds(differences, overlap=float(first["n_test"].mean()) / n_train)


def _row_terms(cell: xr.Dataset, standings: Standings, arrays: dict[str, Any]) -> xr.DataArray:
    """Each row's part of the score, NaN where it was not scored."""
    score, kind = standings.score, standings.kind
    prefix = score.removesuffix(kind.name)
    if prefix != "test_" and (cell.attrs.get("evaluation") == "cv" or "fold" in cell.coords):
        raise InputError("Comparing on folds needs at least two. Pass the result with its folds.")
    if prefix == "inner_":
        raise InputError(
            f"{score} is a mean over inner folds, and leaves nothing to pair. "
            f"Pass score={kind.name!r}, or sweep with cv=5."
        )
    if kind.per_row is None:
        comparable = ", ".join(name for name in SCORES if SCORES[name].per_row)
        raise InputError(
            f"Without folds, cells can be compared by {comparable}, but not {kind.name}. "
            "Pass one of those as score=, or sweep with cv=5."
        )
    if f"{prefix}predictions" not in cell:
        cell = with_predictions(cell, score, **arrays)
    predicted = cell[f"{prefix}predictions"].reset_coords(drop=True).compute()
    truth = cell[f"{prefix}truth"].reset_coords(drop=True)
    terms = kind.per_row(predicted, truth).astype(float).where(was_scored(predicted))
    return terms.mean("target", skipna=False) if "target" in terms.dims else terms


def _notes(first: Picked, second: Picked, score: str) -> tuple[str, ...]:
    by_rows = "fold" not in first.result[score].dims
    left_out = first.result.attrs.get("evaluation") == "loo" and not score.startswith("test_")
    notes = []
    if first.was_chosen or second.was_chosen:
        notes.append(
            "A cell was picked as the best on these same rows, which p does not allow for."
        )
    if by_rows and left_out:
        notes.append("Left-out rows share their training rows, so p is approximate.")
    if by_rows and "expected" in (first.cell.get("tie_break"), second.cell.get("tie_break")):
        notes.append("The test needs one label a row, so it breaks expected ties by the nearest.")
    return tuple(notes)

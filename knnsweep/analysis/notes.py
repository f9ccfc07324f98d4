"""What a reader must know before trusting a ranking."""

from typing import Any

import numpy as np
import xarray as xr

from knnsweep.results.standings import DRAWS, Standings
from knnsweep.results.wording import spell, with_error


def importance(standings: Standings) -> dict[str, float]:
    """For each axis, the score lost at its worst value with the others tuned. Largest first."""
    profiles = {axis: standings.profile(axis) for axis in standings.axes}
    losses = {
        axis: float(np.nanmax(profile) - np.nanmin(profile))
        for axis, profile in profiles.items()
        if np.count_nonzero(~np.isnan(profile)) > 1
    }
    return dict(sorted(losses.items(), key=lambda item: -item[1]))


def notes_on(standings: Standings, n_near: int, simplest: dict[str, Any]) -> list[str]:
    notes = [
        *unranked_notes(standings),
        _uncertainty(standings, n_near, simplest),
        _axes_by_importance(standings),
        _optimism(standings),
        *_listed(standings.result, "notes"),
    ]
    return [note for note in notes if note]


def _listed(result: xr.Dataset, name: str) -> list[str]:
    return np.atleast_1d(result.attrs.get(name, [])).tolist()


def unranked_notes(standings: Standings) -> list[str]:
    """The cells that took no part in the ranking."""
    total = standings.mean.size
    unranked = total - standings.n_ranked
    missing = _count_missing(standings) if unranked else 0
    notes = []
    if missing:
        notes.append(
            f"The grid is unfinished: {missing:,} of {total:,} cells are missing, and the best "
            "may be among them. Sweep the whole grid with the same store to finish it."
        )
    if unranked > missing:
        count = f"Not ranked, for lack of a score: {unranked - missing:,} of {total:,} cells."
        notes.append(" ".join([count, *_listed(standings.result, "impossible")]))
    return notes


def _count_missing(standings: Standings) -> int:
    """The unranked cells that finishing the sweep would rank."""
    if "status" not in standings.result:
        return 0
    missing = standings.result["status"].variable == "missing"
    missing = missing.any([dim for dim in DRAWS if dim in missing.dims])
    missing = missing.set_dims(dict(zip(standings.axes, standings.mean.shape, strict=True)))
    return int(np.count_nonzero(missing.values & np.isnan(standings.mean)))


def _uncertainty(standings: Standings, n_near: int, simplest: dict[str, Any]) -> str:
    if standings.folds_were_reduced:
        return "The folds were reduced, which leaves no standard error. Pass the result with them."
    if standings.error_basis is None:
        return f"This result holds no standard error for {standings.score}. Folds (cv=) give one."
    basis = f"Standard errors (se) come from {standings.error_basis}."
    if standings.n_ranked == 1:
        return basis
    if n_near == 1:
        return f"{basis} No other cell is within one se of the best."
    return (
        f"{basis} {n_near:,} of {standings.n_ranked:,} cells are within one se of the best and "
        f"cannot be told from it. The simplest of them is {spell(simplest)}."
    )


def _axes_by_importance(standings: Standings) -> str:
    losses = importance(standings)
    if not losses:
        return ""
    noise = np.nan_to_num(standings.error[standings.winner])
    listed = ", ".join(
        f"{axis} {loss:.3g}" + ("" if loss > noise else " (within noise)")
        for axis, loss in losses.items()
    )
    return f"Axes by how much their worst value costs in {standings.score}: {listed}."


def _optimism(standings: Standings) -> str:
    result, score = standings.result, standings.score
    if standings.n_ranked == 1:
        return ""
    if score.startswith("test_") or result.attrs.get("evaluation") == "test":
        return (
            "The winner was chosen on test rows, so its score is optimistic and no longer a test "
            "score. Choose on folds of the training rows (cv=) to keep the test rows unseen."
        )
    remedies = []
    if f"test_{score}" in result:
        held_out = Standings(result, f"test_{score}")
        remedies.append(
            f"On the test rows, which took no part in the choice, it scores "
            f"{with_error(held_out.mean[standings.winner], held_out.error[standings.winner])}."
        )
    if f"nested_{score}" in result:
        remedies.append(_nested(standings))
    remedies = remedies or ["A test set or inner_cv= gives a fair estimate."]
    warning = "The winner's own score is optimistic: the same rows chose it and scored it."
    return " ".join([warning, *remedies])


def _nested(standings: Standings) -> str:
    score = standings.score
    nested = Standings(standings.result[f"nested_{score}"].to_dataset(name=score))
    # Joined results hold one estimate for each sweep, and none for the choice between them.
    place = tuple(standings.winner[standings.axes.index(axis)] for axis in nested.axes)
    scope = f"the sweep with {spell(nested.cell(place))}" if place else "the whole sweep"
    estimate = with_error(nested.mean[place], nested.error[place])
    chooser = next(iter(_listed(standings.result, "scores")), score)
    return f"The nested estimate, which pays for choosing by {chooser} in {scope}, is {estimate}."

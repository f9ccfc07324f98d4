"""From a saved sweep and a new file to a table of predictions."""

import json
from typing import Any

import pandas as pd
import xarray as xr

import knnsweep as ks
from knnsweep.analysis.notes import gap_notes
from knnsweep.analysis.rendering import to_csv
from knnsweep.cli.flags import READING, chosen, with_flags
from knnsweep.cli.printing import say
from knnsweep.datasets.loading import load_unlabelled
from knnsweep.errors import InputError
from knnsweep.results.standings import Standings, spell


def predictions_as_csv(settings: dict[str, Any]) -> str:
    """One line for each row of the new file, under a header."""
    result, score = ks.open_results(settings["result"]), settings.get("score")
    data = _swept_data(result, settings.get("data"))
    new = load_unlabelled(
        settings["rows"], data.encoding, n_features=data.train.shape[1], **chosen(READING, settings)
    )
    model = ks.refit(result, data, score=score, rule=settings["rule"])
    cell = spell(ks.best(result, score, rule=settings["rule"])) or "the only one"
    notes = [*new.notes, *gap_notes(Standings(result, score))]
    say(*map(with_flags, notes), f"Best cell: {cell}")
    tables = (pd.DataFrame(model.predict(block)) for block in new.rows.blocks())
    table = pd.concat(tables)
    if table.shape[1] == 1:
        return to_csv(table.set_axis(["prediction"], axis=1))
    targets = (data.encoding or {}).get("target") or table.columns
    return to_csv(table.set_axis(targets, axis=1).add_prefix("prediction_"))


def _swept_data(result: xr.Dataset, moved_to: str | None) -> Any:
    arguments = json.loads(result.attrs.get("source", "null")) or {}
    if moved_to is not None:
        return ks.load(**arguments | {"source": moved_to})
    if not arguments:
        raise InputError("This sweep ran on arrays, not on a file. Name its data with --data.")
    try:
        return ks.load(**arguments)
    except InputError as error:
        raise InputError(f"{error} If the data that was swept has moved, give --data.") from None

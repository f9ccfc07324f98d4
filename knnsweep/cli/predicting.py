"""From a saved sweep and a new file to a table of predictions."""

import pandas as pd
import xarray as xr

import knnsweep as ks
from knnsweep.analysis.notes import unranked_notes
from knnsweep.analysis.rendering import to_csv
from knnsweep.analysis.settings import recorded_source
from knnsweep.cli.flags import READING, Settings, chosen, with_flags
from knnsweep.cli.printing import say
from knnsweep.datasets.data import Data
from knnsweep.datasets.loading import load_unlabelled
from knnsweep.errors import InputError
from knnsweep.results.standings import Standings
from knnsweep.results.wording import spell


def predictions_as_csv(settings: Settings) -> str:
    """One line for each row of the new file, under a header."""
    result = ks.open_results(settings["result"])
    score, rule = settings.get("score"), settings["rule"]
    cell = spell(ks.best(result, score, rule=rule)) or "the only one"
    data = _swept_data(result, settings.get("data"))
    new = load_unlabelled(
        settings["rows"], data.encoding, n_features=data.train.shape[1], **chosen(READING, settings)
    )
    model = ks.refit(result, data, score=score, rule=rule)
    notes = [*new.notes, *unranked_notes(Standings(result, score))]
    say(*map(with_flags, notes), f"Best cell: {cell}")
    table = pd.concat(pd.DataFrame(model.predict(block)) for block in new.rows.blocks())
    return to_csv(table.set_axis(_header(data, table.shape[1]), axis="columns"))


def _header(data: Data, n_targets: int) -> list[str]:
    if n_targets == 1:
        return ["prediction"]
    targets = (data.encoding or {}).get("target") or range(n_targets)
    return [f"prediction_{target}" for target in targets]


def _swept_data(result: xr.Dataset, moved_to: str | None) -> Data:
    source = recorded_source(result)
    if moved_to is not None:
        # A test file has probably moved too, and the fit needs none.
        return ks.load(**source | {"source": moved_to, "test": None, "test_target": None})
    if not source:
        raise InputError("This sweep ran on arrays, not on a file. Name its data with --data.")
    try:
        return ks.load(**source)
    except InputError as error:
        raise InputError(f"{error} If the data that was swept has moved, give --data.") from None

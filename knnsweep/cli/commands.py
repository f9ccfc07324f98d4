"""One function per command. Each imports what it needs, so that no other command waits for it."""

from pathlib import Path
from typing import TYPE_CHECKING

import knnsweep as ks
from knnsweep.axes.grid import read_grid
from knnsweep.axes.options import read_options
from knnsweep.cli.flags import (
    CHUNKS,
    CLUSTER,
    EVALUATION,
    LOADING,
    SWEPT,
    Settings,
    chosen,
    with_flags,
)
from knnsweep.cli.printing import say
from knnsweep.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from knnsweep.datasets.data import Data

TABLE_ROWS = 10


def run(settings: Settings) -> None:
    """sweep a grid and print its best cells"""
    arguments = _sweep_arguments(settings)
    from knnsweep.clusters.starting import connect

    # Under MPI every rank gets as far as `connect`, so nothing is read or printed before it.
    with connect(**chosen(CLUSTER, settings)) as client:
        data = _load(settings)
        if _takes_numbers_for_classes(data, settings):
            say(
                "The target's numbers are taken as classes. "
                "If they are amounts, give --task regression."
            )
        say(f"Dashboard: {client.dashboard_link}")
        store = settings.get("store")
        result = ks.sweep(data, **arguments, store=store, client=client, progress=True)
    _print_ranking(result)


def plan(settings: Settings) -> None:
    """say what a sweep would cost, without running it"""
    arguments = _sweep_arguments(settings)
    print(ks.plan(_load(settings), **arguments))


def summary(settings: Settings) -> None:
    """rank the cells of a saved sweep"""
    top = settings.get("top")
    if top is not None and top < 1:
        raise InputError(f"--top {top} shows nothing. Use 1 or more.")
    result = ks.open_results(settings["result"])
    _print_ranking(result, settings.get("score"), settings["format"], top)


def report(settings: Settings) -> None:
    """write a saved sweep as one HTML page"""
    path = ks.report(ks.open_results(settings["result"]), settings["output"], settings.get("score"))
    say(f"Wrote {path}")


def predict(settings: Settings) -> None:
    """label new rows with the best cell of a saved sweep"""
    output = Path(settings["output"]) if "output" in settings else None
    if output and output.exists():
        raise InputError(f"{output} exists, and predict replaces no file. Choose another name.")
    from knnsweep.cli.predicting import predictions_as_csv

    text = predictions_as_csv(settings)
    if output:
        output.write_text(text, encoding="utf-8")
        say(f"Wrote {output}")
    else:
        print(text, end="")


def import_data(settings: Settings) -> None:
    """turn a file into a zarr store that workers read in blocks"""
    from knnsweep.datasets.loading import import_file

    data = import_file(settings["data"], settings["output"], **chosen(LOADING, settings))
    say(with_flags(str(data)), f"Wrote {settings['output']}")


def study(settings: Settings) -> None:
    """rerun a published study and write its page"""
    from knnsweep.clusters.starting import connect
    from knnsweep.studies import run_study

    with connect(**chosen(CLUSTER, settings)) as client:
        say(f"Dashboard: {client.dashboard_link}")
        page = run_study(
            settings["name"], settings["output"], quick=settings["quick"], client=client
        )
    say(f"Wrote {page}")


def _sweep_arguments(settings: Settings) -> Settings:
    """The keywords of ``sweep``, checked before anything slow starts."""
    if "data" not in settings:
        raise InputError("Name the data to sweep, as in `knnsweep run digits`.")
    read_grid(chosen(SWEPT, settings))
    read_options(settings)
    return chosen((*SWEPT, *EVALUATION, CHUNKS), settings)


def _load(settings: Settings) -> "Data":
    data = ks.load(settings["data"], **chosen(LOADING, settings))
    say(with_flags(str(data)))
    return data


def _takes_numbers_for_classes(data: "Data", settings: Settings) -> bool:
    """A column of ages or ratings looks just like one of class numbers."""
    from knnsweep.api.targets import infer_task

    if "task" in settings or not data.from_table or data.labels.dtype.kind not in "iuf":
        return False
    task = infer_task(data.labels, read_grid(chosen(SWEPT, settings)), read_options(settings))
    return task == "classification" and len(set(data.labels[:10_000])) > 2


def _print_ranking(
    result: "xr.Dataset", score: str | None = None, form: str = "table", top: int | None = None
) -> None:
    from knnsweep.analysis.rendering import render

    ranking = ks.summary(result, score)
    ranking.attrs["notes"] = [with_flags(note) for note in ranking.attrs["notes"]]
    if top is None:
        top = TABLE_ROWS if form == "table" else len(ranking)
    print(render(ranking.head(top), form))
    if form == "csv":
        say(*ranking.attrs["notes"])

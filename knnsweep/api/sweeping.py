"""``sweep`` and ``plan``."""

from contextlib import ExitStack, suppress
from typing import Any

import xarray as xr
from dask.utils import parse_bytes

from knnsweep.api.pipeline import Sweep
from knnsweep.api.placing import find_client, lacks_workers, running_on
from knnsweep.axes import values
from knnsweep.datasets.arrays import as_data
from knnsweep.engine.progress import is_watched, progress_bar
from knnsweep.engine.runner import LocalRunner, Runner
from knnsweep.planning.plans import Plan


def sweep(
    data: Any,
    y: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    store: Any = None,
    client: Any = None,
    chunks: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Score every cell of a grid of kNN settings.

    Each cell equals that configuration run alone, whatever the chunks, workers or scheduler.

    Parameters
    ----------
    data, y
        What ``load`` returned, or features and targets as numpy, pandas, dask or xarray.
    test
        A test set, ``(X_test, y_test)``.
    groups
        A group for each row. Folds keep groups whole.
    store
        A path or URL to save to as work finishes. The same call resumes, and a wider grid extends.
    client
        A dask client. By default the current one, or else dask's threaded scheduler.
    chunks
        Training rows in a block, in place of the planner's choice.
    progress
        Whether to show a bar. By default one appears in terminals and notebooks.
    **settings
        Axes such as ``k``, ``p`` and ``pca``, where a sequence makes a dimension, and evaluation
        options such as ``cv``, ``repeats`` and ``scores``. ``knnsweep run --help`` lists them all.

    Returns
    -------
    xarray.Dataset
        A variable for each score, over the swept axes and then ``repeat`` and ``fold``.

    Examples
    --------
    >>> import knnsweep as ks
    >>> result = ks.sweep(ks.load("digits"), k=[1, 3, 5], p=[1, 2], cv=3)
    >>> result.accuracy.dims
    ('k', 'p', 'fold')
    """
    run = Sweep(as_data(data, y, test=test, groups=groups), chunks, settings)
    client = find_client(client)
    if store is not None:
        from knnsweep.results.store import check_target

        check_target(store)
    if lacks_workers(client):
        run.outline()  # A mistake is refused now, not after a wait in a queue.
    with ExitStack() as stack:
        if is_watched() if progress is None else progress:
            run.listeners.append(stack.enter_context(progress_bar(0 if progress else 1)))
        if client is not None:
            from knnsweep.dashboard import attach

            run.listeners.append(attach(client))
        placed = running_on(client, f"sweep_{run.name}", lambda why: run.announce("waiting", why))
        return run.run(stack.enter_context(placed), store)


def plan(
    data: Any,
    y: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    store: Any = None,
    client: Any = None,
    chunks: int | None = None,
    progress: bool | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    **settings: Any,
) -> Plan:
    """Say what ``sweep`` would do with the same arguments. It reads labels, but no features.

    The plan is of the whole grid, whatever a ``store`` holds already, and of data without gaps.
    ``threads`` plans for a cluster of that many, in place of the client's or this machine's,
    and ``memory``, such as ``"2GB"``, is what each of their tasks may use.

    Examples
    --------
    >>> import knnsweep as ks
    >>> planned = ks.plan(ks.load("digits"), k=range(1, 31), pca=range(1, 65), cv=5)
    >>> planned.cells, planned.fits, planned.passes
    (1920, 5, 5)
    """
    run = Sweep(as_data(data, y, test=test, groups=groups), chunks, settings)
    client = find_client(client)
    runner: Runner = LocalRunner()
    if client is not None:
        from knnsweep.engine.on_cluster import ClusterRunner

        runner = ClusterRunner(client, lambda: None)
    if threads is not None:
        runner.threads = values.read("threads", values.whole(), threads)
    if memory is not None:
        runner.task_bytes = values.read("memory", _byte_count, memory)
    return run.plan(runner, store)


def _byte_count(value: Any) -> int:
    with suppress(ValueError, TypeError, AttributeError, OverflowError):
        if (count := parse_bytes(value)) > 0:
            return count
    raise values.Rejected("a size such as '2GB', or a number of bytes.")

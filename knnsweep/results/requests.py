"""The grids that were asked of a store, and the one grid that spans them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from knnsweep.axes.grid import Grid
from knnsweep.axes.options import Options
from knnsweep.axes.table import AXES
from knnsweep.axes.values import NO_LIMIT, Value, is_every_row
from knnsweep.method.splits import Holdout
from knnsweep.planning.cells import Cells
from knnsweep.planning.problem import Problem
from knnsweep.results.archive import Damaged, pack, section, unpack
from knnsweep.results.folder import OWN, Folder
from knnsweep.results.identity import EXTENSIBLE, digest, plain_options
from knnsweep.results.memory import grid_bytes
from knnsweep.results.provenance import Provenance

REQUESTS = f"{OWN}/requests"

# Grids along different axes span their product, which can dwarf them all.
_MOST_GROWTH, _ALWAYS_FITS_BYTES = 4, 2**28
# The fields of a problem and of a provenance that are stored as arrays.
_LABELS, _BY_SIDE = ("classes", "fold_names"), ("truth", "rows")


class Request(NamedTuple):
    """One call of ``sweep``. ``used`` names the axes that apply to some of its cells."""

    grid: Grid
    used: frozenset[str]
    problem: Problem
    provenance: Provenance


def write_request(folder: Folder, identity: str, cells: Cells, provenance: Provenance) -> None:
    problem, described = dict(vars(cells.problem)), dict(vars(provenance))
    arrays = {name: np.array(problem.pop(name)) for name in _LABELS}
    for name in _BY_SIDE:
        arrays |= {f"{name}/{side}": values for side, values in described.pop(name).items()}
    problem["options"] = plain_options(cells.problem.options)
    grid = {"given": dict(cells.grid.given), "dims": cells.grid.dims}
    header = {"grid": grid, "used": sorted(cells.used_axes), "started": time.time()}
    content = pack(header | {"problem": problem, "provenance": described}, arrays)
    # Named after what was asked, so that resuming adds no file.
    key = f"{REQUESTS}/{identity}-{digest([grid, problem['options']])}.npz"
    folder.write(key, content, durable=True)


def read_requests(folder: Folder, identity: str, damaged: list[str]) -> list[Request]:
    """Oldest first. The keys of those that cannot be read go to ``damaged``."""
    archives = []
    for key in (f"{REQUESTS}/{it}" for it in folder.names(REQUESTS) if it.startswith(identity)):
        try:
            archives.append(unpack(folder.read(key) or b""))
        except Damaged:
            damaged.append(key)
    return [_request(*it) for it in sorted(archives, key=lambda it: it[0]["started"])]


def _request(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Request:
    problem = _with_tuples(header["problem"])
    problem.update({name: tuple(arrays[name]) for name in _LABELS})
    problem["options"] = Options(**_with_tuples(problem["options"]))
    problem["holdouts"] = tuple(Holdout(*holdout) for holdout in problem["holdouts"])
    provenance = header["provenance"] | {name: section(arrays, name) for name in _BY_SIDE}
    provenance["notes"] = tuple(provenance["notes"])
    grid = Grid(_with_tuples(header["grid"]["given"]), tuple(header["grid"]["dims"]))
    return Request(grid, frozenset(header["used"]), Problem(**problem), Provenance(**provenance))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(it) if isinstance(it, list) else it for name, it in fields.items()}


def spanning(requests: Sequence[Request]) -> tuple[Request, int]:
    """One request over the newest and all that fit beside it, and how many do not fit."""
    kept, span = [requests[-1]], requests[-1]
    for request in reversed(requests[:-1]):
        trial = [request, *kept]
        if _sizes_agree(trial):
            joined = _joined(trial)
            apart = sum(grid_bytes(it.grid, it.problem) for it in trial)
            most = max(_MOST_GROWTH * apart, _ALWAYS_FITS_BYTES)
            if grid_bytes(joined.grid, joined.problem) <= most:
                kept, span = trial, joined
    return span, len(requests) - len(kept)


def _sizes_agree(requests: Sequence[Request]) -> bool:
    """An axis holds counts or fractions, and ``per_class`` takes the place of both."""
    sizes = [size for it in requests for size in it.grid.values("train_size")]
    by_class = any(n != NO_LIMIT for it in requests for n in it.grid.values("per_class"))
    if by_class:
        return all(map(is_every_row, sizes))
    return len(set(map(type, sizes))) == 1


def _joined(requests: Sequence[Request]) -> Request:
    problem = _joined_problem([request.problem for request in requests])
    provenance = _joined_provenance(requests, problem.options)
    return Request(_joined_grid(requests), frozenset(AXES), problem, provenance)


def _joined_grid(requests: Sequence[Request]) -> Grid:
    """The newest request's dimensions come first."""
    grids = [request.grid for request in reversed(requests)]
    swept = [name for grid in grids for name in grid.dims]
    named = [name for grid in grids for name in grid.given]
    given = {}
    for name in dict.fromkeys(swept + named):
        having = [it.grid for it in requests if name in it.used or name in it.grid.given]
        given[name] = _union([grid.values(name) for grid in having])
    dims = tuple(name for name, values in given.items() if name in swept or len(values) > 1)
    return Grid(given, dims)


def _joined_provenance(requests: Sequence[Request], options: Options) -> Provenance:
    newest = requests[-1]
    joined, last = plain_options(options), plain_options(newest.problem.options)
    widened = {name: joined[name] for name in EXTENSIBLE if joined[name] != last[name]}
    truth, rows = {}, {}
    for request in requests:
        truth.update(request.provenance.truth)
        rows.update(request.provenance.rows)
    settings = newest.provenance.settings | widened
    return replace(newest.provenance, settings=settings, truth=truth, rows=rows)


def _union(lists: Sequence[tuple[Value, ...]]) -> tuple[Value, ...]:
    """In the order of the newest list that has them all. Else numbers ascend."""
    values = tuple(dict.fromkeys(chain(*lists)))
    whole = [it for it in lists if len(it) == len(values)]
    if whole:
        return whole[-1]
    return values if isinstance(values[0], str) else tuple(sorted(values))


def _joined_problem(problems: Sequence[Problem]) -> Problem:
    widest = max(problems, key=lambda problem: problem.options.repeats)
    # The newest sweep's first score stays first, since it does the choosing.
    scores = dict.fromkeys(score for it in reversed(problems) for score in it.options.scores)
    keep = dict.fromkeys(name for it in reversed(problems) for name in it.options.keep)
    rarest = {h: n for it in problems for h, n in zip(it.holdouts, it.smallest_class, strict=False)}
    return replace(
        widest,
        options=replace(widest.options, scores=tuple(scores), keep=tuple(keep)),
        n_train_classes=max(problem.n_train_classes for problem in problems),
        smallest_class=tuple(rarest.get(h, h.n_pool) for h in widest.holdouts) if rarest else (),
    )

"""One pass that validates and fingerprints features, whatever their chunks."""

from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from dask.task_spec import Task

from knnsweep.engine.runner import LocalRunner, Runner
from knnsweep.kernels.hashing import HAS_GAP, UNUSABLE, sum_placed
from knnsweep.method.reading import BandedRows, Reader, row_hashes
from knnsweep.method.slicing import spans

MOST_HASHES_KEPT = 2**22
_SAMPLE_ROWS, _SAMPLE_VALUES = 256, 2**18
_FEWEST_VALUES, _MOST_VALUES = 2**19, 2**28


class Flaw(NamedTuple):
    row: int
    column: int
    value: float


class Scan(NamedTuple):
    digest: int
    """A sum over rows of a hash of position and values, so pieces of any size add up to it."""
    gap_rows: np.ndarray
    first_gap: Flaw | None
    first_unusable: Flaw | None
    hashes: np.ndarray
    """Of every row, or none if there are too many to keep."""
    sample: np.ndarray
    """Evenly spaced rows."""


def scan(reader: Reader, runner: Runner) -> Scan:
    if reader.in_memory and not isinstance(runner, LocalRunner):
        runner = LocalRunner()  # scanning rows costs less than sending them
    ranges = _ranges(reader, runner.threads)
    if len(ranges) == 1 and isinstance(runner, LocalRunner):
        return _joined(_scan_range(reader, *ranges[0]))  # a graph would cost more than the rows
    shared, name = runner.share("features", reader), f"scan_rows-{uuid4().hex}"
    graph = {
        (name, at): Task((name, at), _scan_range, shared, *own) for at, own in enumerate(ranges)
    }
    found: dict[Any, list[Scan]] = {}
    runner.run(graph, list(graph), found.__setitem__)
    return _joined([part for key in graph for part in found[key]])


def _ranges(reader: Reader, threads: int) -> list[tuple[int, int]]:
    """The rows of each task. They are whole reads, so that no chunk is decoded twice."""
    n_rows, n_features = reader.shape
    values_per_thread = n_rows * n_features // threads + n_features
    values_per_task = min(max(values_per_thread, _FEWEST_VALUES), _MOST_VALUES)
    unit = reader.band_rows if isinstance(reader, BandedRows) else reader.block_rows
    n_units, units_per_task = -(-n_rows // unit), -(-values_per_task // (n_features * unit))
    return [(s.start * unit, min(s.stop * unit, n_rows)) for s in spans(n_units, units_per_task)]


def _scan_range(reader: Reader, start: int, stop: int) -> list[Scan]:
    firsts = range(start, stop, reader.block_rows)
    return [_scan_block(reader, at, min(at + reader.block_rows, stop)) for at in firsts]


def _scan_block(reader: Reader, start: int, stop: int) -> Scan:
    X, (n_rows, n_features) = reader.read(start, stop), reader.shape
    hashes, states = row_hashes(X)
    step = -(-n_rows // max(8, min(_SAMPLE_ROWS, _SAMPLE_VALUES // n_features)))
    gaps, unusable = np.flatnonzero(states == HAS_GAP), np.flatnonzero(states == UNUSABLE)
    return Scan(
        int(sum_placed(hashes, start)),
        (start + gaps).astype(np.int32),
        _flaw(X, start, gaps, np.isnan),
        _flaw(X, start, unusable, lambda row: np.nan_to_num(np.abs(row), posinf=np.inf)),
        hashes if n_rows <= MOST_HASHES_KEPT else hashes[:0].copy(),
        X[-start % step :: step].astype(np.float64),
    )


def _flaw(X: np.ndarray, start: int, rows: np.ndarray, badness: Any) -> Flaw | None:
    if len(rows) == 0:
        return None
    column = int(badness(X[rows[0]]).argmax())
    return Flaw(start + int(rows[0]), column, float(X[rows[0], column]))


def _joined(parts: list[Scan]) -> Scan:
    if len(parts) == 1:
        return parts[0]
    return Scan(
        sum(part.digest for part in parts) % 2**64,
        np.concatenate([part.gap_rows for part in parts]),
        next((part.first_gap for part in parts if part.first_gap), None),
        next((part.first_unusable for part in parts if part.first_unusable), None),
        np.concatenate([part.hashes for part in parts]),
        np.concatenate([part.sample for part in parts]),
    )

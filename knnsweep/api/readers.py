"""How features reach the tasks, and what planning is told of that."""

from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.rows import ArrayRows, Rows
from knnsweep.engine.runner import Runner
from knnsweep.errors import InputError
from knnsweep.method.reading import BandedRows, CachedRows, Reader
from knnsweep.planning.storage import Storage

MOST_ROWS = 2**31 - 2
_CACHED_BYTES = 2**25


def reader_of(rows: Rows, runner: Runner, is_private: bool = False) -> Reader:
    """``is_private`` says that only this machine can see the rows, as with its download cache."""
    if rows.shape[0] > MOST_ROWS:
        raise InputError(f"{rows.shape[0]:,} rows are more than the limit of {MOST_ROWS:,}.")
    if rows.in_memory or is_private:
        return runner.spool(rows if rows.in_memory else ArrayRows(rows.read(0, rows.shape[0])))
    if rows.nbytes <= _CACHED_BYTES:
        return CachedRows(rows)
    band_rows = _band_rows(rows, runner)
    return BandedRows(rows, band_rows, _rows_in(BLOCK_BYTES, rows)) if band_rows else rows


def storage_of(rows: Rows, n_train: int, runner: Runner, queries: Rows | None = None) -> Storage:
    """``rows`` are the training rows, of which ``n_train`` take part."""
    sets = [rows] if queries is None else [rows, queries]
    stored = [own for own in sets if not _is_resident(own)]
    band_bytes = sum(_band_rows(own, runner) * own.nbytes // len(own) for own in stored)
    rows_per_read = _band_rows(rows, runner) or rows.chunk_rows
    return Storage(
        n_train=n_train,
        n_features=rows.shape[1],
        itemsize=rows.dtype.itemsize,
        in_memory=_is_resident(rows),
        overhead_bytes=band_bytes + max(own.read_overhead_bytes for own in sets),
        shared_bytes=sum(own.nbytes for own in sets if _is_resident(own)),
        decodes=-(-rows.chunk_rows // rows_per_read),
        chunks_per_row=rows.chunks_per_row,
    )


def _is_resident(rows: Rows) -> bool:
    return rows.in_memory or rows.nbytes <= _CACHED_BYTES


def _band_rows(rows: Rows, runner: Runner) -> int:
    """The rows to read at once where chunks are tall, or else 0. It is a chunk's, if they fit."""
    if _is_resident(rows) or rows.chunk_rows <= _rows_in(2 * BLOCK_BYTES, rows):
        return 0
    reads = -(-rows.chunk_rows // _rows_in(runner.task_bytes // 3, rows))
    return -(-rows.chunk_rows // reads)


def _rows_in(n_bytes: int, rows: Rows) -> int:
    return max(1, n_bytes // (rows.shape[1] * rows.dtype.itemsize))

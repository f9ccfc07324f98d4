"""`load`, and its variants for importing a file and for reading rows to label."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from math import prod
from typing import Any

from knnsweep.datasets.addresses import Address, public
from knnsweep.datasets.arguments import Arguments, cache_name, given_arguments, picked, recorded
from knnsweep.datasets.cache import cached, is_cached, store_path
from knnsweep.datasets.data import Data
from knnsweep.datasets.limits import IN_MEMORY_BYTES, PARSED_BYTES
from knnsweep.datasets.options import Choice, Columns, Reading
from knnsweep.datasets.rows import Rows, StreamedRows
from knnsweep.datasets.sources import Reader
from knnsweep.datasets.stores import check_destination
from knnsweep.errors import InputError


def load(
    source: Address,
    *,
    test: Address | None = None,
    target: Columns | Address | None = None,
    groups: Any = None,
    features: Columns | None = None,
    ignore: Columns | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Data:
    """Open a named set, a file, or a zarr store.

    A column is given by name or by position: 0 is the first and -1 the last.

    Parameters
    ----------
    source : str or path
        "digits", "usps" or "letter", or the path or URL of a file or store.
    test : str or path, optional
        The test set. Its columns are matched by name and get the same encoding.
    target : column, list of columns, array name or path, optional
        What to predict. It is needed unless the file makes it evident.
    groups : column, array name, path or array, optional
        Rows of one group stay in one fold. It is never a feature.
    features, ignore : column or list of columns, optional
        Use exactly these columns, or leave these out. Index and ID columns are left out by default.
    progress : bool, optional
        By default a bar appears in a terminal when reading takes a while.
    **options
        `categorical`, `test_target`, `image_shape`, `format`, `separator`, `decimal`, `header`,
        `skip_rows`, `sheet`, `gaps` and `text_encoding`. docs/data.md describes them.

    Returns
    -------
    Data
        Its `notes` say what was encoded, dropped or left out.

    Examples
    --------
    >>> import knnsweep as ks
    >>> ks.load("digits")
    Data: 1,797 rows, 64 features
    """
    named = {"test": test, "target": target, "groups": groups, "features": features}
    arguments = given_arguments(source, named | {"ignore": ignore} | options)
    with ExitStack() as stack:
        reader = Reader(picked(arguments, Reading), stack, progress, IN_MEMORY_BYTES)
        # Only a file's size and age can be looked up cheaply; a store's would need a listing.
        is_plain_file = reader.format(arguments["source"]) not in ("named", "zarr")
        if is_plain_file and is_cached(name := cache_name(arguments)):
            data = _from_cache(name, lambda: _open(reader, arguments), progress)
        else:
            data = _in_memory_or_cache(_open(reader, arguments), arguments, progress)
    return data.with_changes(source=recorded(arguments))


def import_file(
    source: Address, path: Address, *, progress: bool | None = None, **options: Any
) -> Data:
    """Stream what `load` would read into a data store at `path`, and return that store."""
    arguments = given_arguments(source, options)
    check_destination(path)
    with ExitStack() as stack:
        reader = Reader(picked(arguments, Reading), stack, progress, PARSED_BYTES)
        return _open(reader, arguments).to_zarr(path, progress=progress)


@dataclass(frozen=True)
class NewRows:
    """One row of features for each row of a file, and what was noticed on the way."""

    rows: Rows
    notes: tuple[str, ...]


def load_unlabelled(
    source: Address,
    encoding: dict[str, Any] | None,
    *,
    n_features: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> NewRows:
    """Read rows to label with the `encoding` of the training data. A target column is ignored."""
    arguments = given_arguments(source, options)
    with ExitStack() as stack:
        reader = Reader(picked(arguments, Reading), stack, progress, IN_MEMORY_BYTES)
        part = reader.matching(arguments["source"], encoding, n_features, with_target=False)
        if n_features not in (None, part.rows.shape[1]):
            raise InputError(
                f"{public(arguments['source'])} has {part.rows.shape[1]} features, but the "
                f"training data has {n_features}. Give both the same columns."
            )
        key = arguments | {"encoding": encoding, "n_features": n_features}
        rows = _in_memory_or_cache(Data(part.rows), key, progress).train
    return NewRows(rows, (*part.notes, *reader.notes))


def _open(reader: Reader, arguments: Arguments) -> Data:
    data = reader.training(arguments["source"], picked(arguments, Choice))
    if "test" in arguments:
        data = reader.test(arguments["test"], arguments.get("test_target"), data).as_test_of(data)
    if shape := arguments.get("image_shape"):
        is_valid = all(isinstance(size, int) and size > 0 for size in shape)
        if not is_valid or prod(shape) != data.train.shape[1]:
            raise InputError(
                f"image_shape={tuple(shape)} must be sizes that multiply to the number of "
                f"features, {data.train.shape[1]:,}."
            )
        data = data.with_changes(image_shape=tuple(shape))
    return data.with_changes(notes=(*data.notes, *reader.notes))


def _in_memory_or_cache(data: Data, arguments: Arguments, progress: bool | None) -> Data:
    """Move rows that stream from a file into memory or, if they are many, into the cache."""
    streamed = [rows for rows in (data.train, data.test) if isinstance(rows, StreamedRows)]
    if sum(rows.nbytes for rows in streamed) > IN_MEMORY_BYTES:
        return _from_cache(cache_name(arguments), lambda: data, progress)
    return data.collected()


def _from_cache(name: str, build: Callable[[], Data], progress: bool | None) -> Data:
    stored = cached(name, build, progress)
    note = f"The rows are read from a copy at {store_path(name)}."
    return stored.with_changes(notes=(*stored.notes, note))

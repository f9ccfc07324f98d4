"""`load`, and its variants for importing a file and for reading rows to label."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, fields
from hashlib import sha256
from math import prod
from typing import Any

import numpy as np

from knnsweep.datasets.addresses import Address, absolute, file_system, public
from knnsweep.datasets.cache import cached, is_cached, store_path
from knnsweep.datasets.data import Data
from knnsweep.datasets.limits import IN_MEMORY_BYTES
from knnsweep.datasets.named import NAMED_SETS
from knnsweep.datasets.options import (
    COLUMN_OPTIONS,
    READING_OPTIONS,
    Choice,
    Columns,
    Reading,
    listed,
)
from knnsweep.datasets.rows import Rows, StreamedRows
from knnsweep.datasets.sources import Reader, is_file, label_file, located
from knnsweep.datasets.stores import check_destination
from knnsweep.errors import InputError, did_you_mean
from knnsweep.version import __version__

Arguments = dict[str, Any]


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
    arguments = _arguments(source, named | {"ignore": ignore} | options)
    with ExitStack() as stack:
        reader = _reader(arguments, stack, progress)
        # Only a file's size and age can be looked up cheaply; a store's would need a listing.
        is_plain_file = reader.format(arguments["source"]) not in ("named", "zarr")
        if is_plain_file and is_cached(name := _cache_name(arguments)):
            data = _from_cache(name, None, progress)
        else:
            data = _settled(_open(reader, arguments), arguments, progress)
    return data.with_changes(source=_recipe(arguments))


def import_file(
    source: Address, path: Address, *, progress: bool | None = None, **options: Any
) -> Data:
    """Stream what `load` would read into a data store at `path`, and return that store."""
    arguments = _arguments(source, options)
    check_destination(path)
    with ExitStack() as stack:
        data = _open(_reader(arguments, stack, progress), arguments)
        return data.to_zarr(path, progress=progress)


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
    arguments = _arguments(source, options)
    with ExitStack() as stack:
        reader = _reader(arguments, stack, progress)
        part = reader.more(arguments["source"], encoding, n_features, with_target=False)
        if n_features not in (None, part.rows.shape[1]):
            raise InputError(
                f"{public(arguments['source'])} has {part.rows.shape[1]} features, but the "
                f"training data has {n_features}. Give both the same columns."
            )
        key = arguments | {"encoding": encoding, "n_features": n_features}
        rows = _settled(Data(part.rows), key, progress).train
    return NewRows(rows, tuple(part.notes))


def _arguments(source: Address, options: dict[str, Any]) -> Arguments:
    """The arguments that were given, in one spelling, with absolute paths."""
    known = {option.name: option for option in (*COLUMN_OPTIONS, *READING_OPTIONS)}
    arguments: Arguments = {"source": _address(source, "source")}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"load has no option {name!r}.{did_you_mean(name, known)}")
        if name == "groups" and not isinstance(value, str | int | None) and np.ndim(value):
            value = np.asarray(value)
        elif known[name].many and value is not None:
            values = listed(value) or [""] * (name == "gaps")
            value = values[0] if len(values) == 1 and name == "target" else values or None
        if value is None:
            continue
        if name in ("test", "test_target"):
            value = _address(value, name)
        elif name in ("target", "groups"):
            value = located(value)
        arguments[name] = [str(word) for word in value] if name == "gaps" else value
    if "test_target" in arguments and "test" not in arguments:
        raise InputError("test_target= holds the targets of a test set. Give test= too.")
    return arguments


def _address(source: Any, name: str) -> str:
    if not (isinstance(source, str) or hasattr(source, "__fspath__")):
        raise InputError(
            f"{name} must be a name, a path or a URL, not {type(source).__name__}. "
            "Arrays and DataFrames go straight to sweep(X, y)."
        )
    return source if isinstance(source, str) and source in NAMED_SETS else absolute(source)


def _picked(arguments: Arguments, record: type) -> Any:
    return record(**{field.name: arguments.get(field.name) for field in fields(record)})


def _reader(arguments: Arguments, stack: ExitStack, progress: bool | None) -> Reader:
    return Reader(_picked(arguments, Reading), stack, progress)


def _open(reader: Reader, arguments: Arguments) -> Data:
    data = reader.training(arguments["source"], _picked(arguments, Choice))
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
    return data


def _settled(data: Data, arguments: Arguments, progress: bool | None) -> Data:
    """Move rows that stream from a file into memory or, if they are many, into the cache."""
    streamed = [rows for rows in (data.train, data.test) if isinstance(rows, StreamedRows)]
    if sum(rows.nbytes for rows in streamed) > IN_MEMORY_BYTES:
        return _from_cache(_cache_name(arguments), data, progress)
    return data.collected()


def _from_cache(name: str, data: Data | None, progress: bool | None) -> Data:
    def build() -> Data:
        if data is None:
            raise InputError(f"{store_path(name)} was removed while it was read. Try again.")
        return data

    stored = cached(name, build, progress)
    note = f"The rows are read from a copy at {store_path(name)}."
    return stored.with_changes(notes=(*stored.notes, note))


def _cache_name(arguments: Arguments) -> str:
    """A name that changes with the arguments, and with the size and age of every file in them."""
    stamps = []
    sources = [arguments[name] for name in ("source", "test") if name in arguments]
    beside = [arguments.get(name) for name in ("target", "test_target", "groups")]
    label_files = filter(is_file, [*beside, *map(label_file, sources)])
    for value in (*sources, *map(str, label_files)):
        fs, path = file_system(value)
        files = [path] if value.startswith("http") else fs.find(path)
        stamps += [fs.ukey(file) for file in files]
    text = json.dumps([__version__, arguments, stamps], sort_keys=True, default=_fingerprint)
    return f"file-{sha256(text.encode()).hexdigest()[:24]}"


def _fingerprint(values: Any) -> str:
    return sha256(np.asarray(values).astype(str).tobytes()).hexdigest()


def _recipe(arguments: Arguments) -> Arguments | None:
    """What `load` needs to find the data again, without secrets."""
    if isinstance(arguments.get("groups"), np.ndarray):
        return None
    return {name: public(it) if isinstance(it, str) else it for name, it in arguments.items()}

"""The arguments of `load` in one spelling, so that they can be recorded and compared."""

import json
import os
import re
from dataclasses import fields
from hashlib import sha256
from typing import Any

import numpy as np

from knnsweep.datasets.addresses import (
    Address,
    absolute,
    file_system,
    is_url,
    is_web_address,
    public,
)
from knnsweep.datasets.named import NAMED_SETS
from knnsweep.datasets.options import COLUMN_OPTIONS, READING_OPTIONS, listed
from knnsweep.errors import InputError, did_you_mean
from knnsweep.version import __version__

Arguments = dict[str, Any]


def given_arguments(source: Address, options: dict[str, Any]) -> Arguments:
    """Those that are not None, with lists as lists and paths absolute."""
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
            value = _located(value)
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


def picked(arguments: Arguments, record: type) -> Any:
    """A dataclass, filled from the arguments that it has fields for."""
    return record(**{field.name: arguments.get(field.name) for field in fields(record)})


def is_file(value: Any) -> bool:
    """Whether a target or groups argument is an address. `_located` has made those absolute."""
    if not isinstance(value, str):
        return False
    is_store = value.endswith(".zarr") and os.path.isdir(value)
    return is_url(value) or (os.path.isabs(value) and (is_store or os.path.isfile(value)))


def _located(value: Any) -> Any:
    """A target or groups argument, made absolute if it names a file. Columns rarely have a dot."""
    looks_like_path = isinstance(value, str) and re.search(r"[./]|idx\d", value)
    if isinstance(value, os.PathLike) or (looks_like_path and is_file(absolute(value))):
        return absolute(value)
    return value


def labels_beside(source: str) -> str | None:
    """MNIST and its likes keep their labels in a file beside the images."""
    folder, name = os.path.split(source)
    twin = os.path.join(folder, re.sub(r"images([-.])idx\d", r"labels\1idx1", name))
    return twin if twin != source and is_file(twin) else None


def cache_name(arguments: Arguments) -> str:
    """A name that changes with the arguments, and with the size and age of every file in them."""
    stamps = []
    sources = [arguments[name] for name in ("source", "test") if name in arguments]
    beside = [arguments.get(name) for name in ("target", "test_target", "groups")]
    label_files = filter(is_file, [*beside, *map(labels_beside, sources)])
    for value in (*sources, *map(str, label_files)):
        fs, path = file_system(value)
        files = [path] if is_web_address(value) else fs.find(path)
        stamps += [fs.ukey(file) for file in files]
    text = json.dumps([__version__, arguments, stamps], sort_keys=True, default=_fingerprint)
    return f"file-{sha256(text.encode()).hexdigest()[:24]}"


def _fingerprint(values: Any) -> str:
    return sha256(np.asarray(values).astype(str).tobytes()).hexdigest()


def recorded(arguments: Arguments) -> Arguments | None:
    """What `load` needs to find the data again, without secrets."""
    if isinstance(arguments.get("groups"), np.ndarray):
        return None
    return {name: public(it) if isinstance(it, str) else it for name, it in arguments.items()}

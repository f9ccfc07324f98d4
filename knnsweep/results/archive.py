"""A JSON header and some arrays as one ``.npz`` file, with checksums and without pickles."""

import io
import json
from collections.abc import Mapping
from typing import Any
from zipfile import BadZipFile

import numpy as np

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


class Damaged(Exception):
    """Bytes that are not a whole archive."""


def pack(header: Header, arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    text = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    np.savez(buffer, allow_pickle=False, header=text, **arrays)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[Header, Arrays]:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        return json.loads(arrays.pop("header").tobytes()), arrays
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise Damaged from None


def section(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names start with ``prefix/``, by the rest of their names."""
    named = ((name.partition("/"), array) for name, array in arrays.items())
    return {rest: array for (first, _, rest), array in named if first == prefix}

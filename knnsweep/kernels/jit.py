"""How kernels are compiled and cached."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache

_njit: Any = numba.njit  # Its annotation lacks the options that trim compile time.


@cache
def _digest(source: Path) -> str:
    """A hash of a kernel file and of the kernel files it imports."""
    text = source.read_text(encoding="utf-8")
    imported = re.findall(r"^from knnsweep\.kernels\.([\w.]+) import", text, flags=re.MULTILINE)
    files = [Path(__file__).parent / f"{name.replace('.', '/')}.py" for name in imported]
    return hashlib.sha256("".join([text, *map(_digest, files)]).encode()).hexdigest()


class _SharedCache(FunctionCache):
    """numba's cache misses edits to a callee's file, and two writers at once can corrupt it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = _digest(Path(function.__code__.co_filename))
        self._cache_file._source_stamp = digest
        # Only the version is compared before old signatures, whose types may be gone, are loaded.
        self._cache_file._version += digest

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A cache that cannot be written costs a later compile, not this sweep.
        with suppress(OSError), FileLock(Path(self.cache_path, "saving.lock"), timeout=10):
            super().save_overload(signature, compiled)


def kernel(function: Any = None, **options: Any) -> Any:
    """Compile a function that Python calls: cached on disk, and free of the GIL."""
    if function is None:
        return partial(kernel, **options)
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # Raised when no folder is writable, in which case each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _SharedCache(function)
    return compiled


def routine(function: Any = None, **options: Any) -> Any:
    """Compile a function that only kernels call.

    It cannot allocate or return arrays. In exchange it counts no references, which would cost
    two atomic operations for each array in each call.
    """
    if function is None:
        return partial(routine, **options)
    return _njit(
        error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **options
    )(function)


inline = partial(routine, forceinline=True)
"""A ``routine`` that is always merged into its caller."""

"""Paths and URLs."""

import os
import re
from typing import Any

from knnsweep.errors import InputError

Address = str | os.PathLike[str]


def is_url(address: str) -> bool:
    return "://" in address


def is_web_address(address: str) -> bool:
    """A web server hands out files, but cannot be asked which it holds."""
    return address.startswith(("http://", "https://"))


def absolute(address: Address) -> str:
    """An address that means the same in a process with another working directory."""
    text = os.fspath(address).removeprefix("file://")
    return text.rstrip("/") if is_url(text) else os.path.abspath(os.path.expanduser(text))


def public(address: str) -> str:
    """The address without the parts of a URL that can hold a password or a signature."""
    if not is_url(address):
        return address
    return re.sub(r"[?#].*", "", re.sub(r"://[^/]*@", "://", address))


def file_system(address: str) -> tuple[Any, str]:
    """The fsspec file system that holds an address, and the path within it."""
    import fsspec

    if not is_url(address):
        return fsspec.filesystem("file"), address
    # With its listings cached, s3fs hides what others have written since.
    options = {"use_listings_cache": False} if address.startswith("s3://") else {}
    try:
        return fsspec.url_to_fs(address, **options)
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot open {public(address)}: {error}") from None


def file_name(address: str) -> str:
    return os.path.basename(public(address))

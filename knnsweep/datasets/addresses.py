"""Paths and URLs."""

import os
import re

Address = str | os.PathLike[str]


def is_url(address: str) -> bool:
    return "://" in address


def absolute(address: Address) -> str:
    """An address that means the same in a process with another working directory."""
    text = os.fspath(address).removeprefix("file://")
    return text.rstrip("/") if is_url(text) else os.path.abspath(os.path.expanduser(text))


def public(address: str) -> str:
    """The address without the parts of a URL that can hold a password or a signature."""
    if not is_url(address):
        return address
    return re.sub(r"[?#].*", "", re.sub(r"://[^/]*@", "://", address))

"""Pieces of messages."""

import re
from collections.abc import Iterable

from knnsweep.datasets.addresses import public


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """Text from a file, short, and with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def reason(error: Exception) -> str:
    """A library's complaint: short, printable, and without the secrets of a URL."""
    text = str(getattr(error, "strerror", None) or error) or type(error).__name__
    text = re.sub(r"\w+://[^\s'\"]+", lambda url: public(url[0]), text)
    return repr(text[:300])[1:-1].rstrip(".")


def some(items: Iterable[str], shown: int = 12) -> str:
    """A list for a message. A long one keeps both ends."""
    items = list(items)
    if len(items) > shown:
        items = [*items[: shown - 2], f"... {len(items) - shown + 1:,} more ...", items[-1]]
    return ", ".join(items)

"""Failures that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class KnnsweepError(Exception):
    """An expected failure whose message names the cause."""


class InputError(KnnsweepError, ValueError):
    """Data or settings that cannot be used."""


class FitError(InputError):
    """A fit or a distance with no answer. In a sweep its cells become NaN, and the rest goes on."""


class SweepWarning(UserWarning):
    """Something about a sweep that changes how its result should be read."""


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """A sentence, with a leading space, that names the closest choice; empty if none is close."""
    close = get_close_matches(str(word).lower(), [str(choice) for choice in choices], n=1)
    return f" Did you mean {close[0]!r}?" if close else ""

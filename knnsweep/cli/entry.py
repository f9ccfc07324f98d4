"""Runs a command, and turns whatever stops it into one message and an exit status."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from knnsweep.cli import commands
from knnsweep.cli.flags import Settings, with_flags
from knnsweep.cli.parser import Command, parse
from knnsweep.cli.printing import say
from knnsweep.errors import InputError, KnnsweepError, SweepWarning

FAILED, BAD_INPUT, SIGNALLED = 1, 2, 128


class _Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM. Both unwind the stack, which saves finished work and stops workers."""

    def __init__(self, number: int) -> None:
        self.number = number


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    settings: Settings = {}
    way_back = ""
    if arguments is None:
        # The libraries make a million lasting objects as they load, and collecting among them
        # again and again, and once more at exit, takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with _stopping_on_signals(), _plain_warnings():
            command, settings = parse(arguments)
            way_back = _way_back(command, settings)
            command(settings)
            sys.stdout.flush()
    except _Stopped as stop:
        say(f"Stopped.{way_back}")
        return SIGNALLED + stop.number
    except BrokenPipeError:  # as after `| head`; Python would complain when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if settings.get("traceback"):
            raise
        say(f"knnsweep: error: {_describe(error)}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, KnnsweepError):
        return with_flags(str(error))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {error} (--traceback shows where this arose)"


def _way_back(command: Command, settings: Settings) -> str:
    """What to tell someone who stops ``command``."""
    if command is commands.study:
        return " Run the same command to resume."
    if command is not commands.run:
        return ""
    if "store" in settings:
        return f" Finished work is in {settings['store']}. Run the same command to resume."
    return " Nothing was saved. A sweep that is run with -o STORE can be resumed."


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait for the clean-up
        raise _Stopped(number)

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        from tqdm import tqdm

        with tqdm.external_write_mode(file=sys.stderr):  # clears the progress bar's line
            say(f"knnsweep: warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("default", SweepWarning)
        warnings.showwarning = show
        yield

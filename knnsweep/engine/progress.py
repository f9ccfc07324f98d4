"""A progress bar on stderr, for terminals and notebooks."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from knnsweep.engine.events import Event, Listener

_FORMAT = "{desc}{percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"
_TICK_SECONDS = 1.0


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(delay: float) -> Iterator[Listener]:
    """The bar appears after ``delay`` seconds. With no delay, the sweep's headline is shown too."""
    from tqdm import tqdm

    # A log file gets a line now and then, and in ASCII: other bytes end MPICH's gforker launcher.
    pace = {} if is_watched() else {"mininterval": 30.0, "ascii": True}
    with ExitStack() as stack:

        @cache
        def opened() -> Any:
            steady = {"smoothing": 0, "miniters": 0, **pace}
            bar = tqdm(total=1, desc="sweep ", bar_format=_FORMAT, delay=delay, **steady)
            stack.enter_context(bar)
            stack.enter_context(_ticking(bar))
            return bar

        def show(event: Event) -> None:
            if event.kind == "waiting" or (event.kind == "started" and not delay):
                tqdm.write(event.message, file=sys.stderr)
            if event.kind != "waiting":
                bar = opened()
                with bar.get_lock():
                    bar.update(min(event.done / (event.total or 1.0), 1.0) - bar.n)

        # A file cannot erase a bar to make room for a message, so there it follows the headline.
        if is_watched():
            opened()
        yield show


@contextmanager
def _ticking(bar: Any) -> Iterator[None]:
    """A clock that stands still through a long job looks like a hang."""
    stopped = threading.Event()

    def tick() -> None:
        while not stopped.wait(_TICK_SECONDS):
            with bar.get_lock():
                bar.update(0)

    clock = threading.Thread(target=tick, name="knnsweep-progress", daemon=True)
    clock.start()
    try:
        yield
    finally:
        stopped.set()
        clock.join(_TICK_SECONDS)  # Ctrl-C inside tqdm can leave its lock held.

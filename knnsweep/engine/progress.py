"""A progress bar on stderr, for terminals and notebooks."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from knnsweep.engine.events import Event, Listener

_FORMAT = "{desc}{percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left"


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(delay: float) -> Iterator[Listener]:
    """The bar appears once the sweep has run for ``delay`` seconds."""
    from tqdm import tqdm

    # A log file gets a line now and then, and in ASCII: other bytes end MPICH's gforker launcher.
    pace = {} if is_watched() else {"mininterval": 30.0, "ascii": True}
    with tqdm(total=1, desc="sweep ", bar_format=_FORMAT, delay=delay, smoothing=0, **pace) as bar:

        def show(event: Event) -> None:
            if event.kind == "waiting":
                bar.write(event.message, file=sys.stderr)
            elif event.total:
                bar.update(min(event.done / event.total, 1.0) - bar.n)

        yield show

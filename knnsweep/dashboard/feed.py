"""The client's side of the tab: turn a sweep's events into small updates for the scheduler."""

import logging
import time
from typing import Any

from distributed import Client

from knnsweep.dashboard.plugin import SweepTab
from knnsweep.dashboard.scores import leading_scores
from knnsweep.engine.events import Event, Listener

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_UPDATES = 0.5
_SHARE_OF_TIME = 0.02  # the most of the client's time that updates may take
_SECONDS_UNWATCHED = 10
_TIMEOUT_SECONDS = 10


def attach(client: Client) -> Listener:
    """A listener that shows a sweep in the dashboard of ``client``'s scheduler. It never raises."""
    return _Feed(client)


class _Feed:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.is_on, self.registered = True, False
        self.progress_due = 0.0
        self.began = time.monotonic()
        self.scores_due = self.began + _SECONDS_UNWATCHED
        # When work first arrived, and how much. Waiting, compiling and resuming come before it.
        self.first_work: tuple[float, float] | None = None

    def __call__(self, event: Event) -> None:
        now = time.monotonic()
        if self.first_work is None and event.kind == "progress" and event.done:
            self.first_work = now, event.done
        if not self.is_on or (event.kind == "progress" and now < self.progress_due):
            return
        try:
            self._send(event, now)
        except Exception:
            # The tab rests on dask's internals, and a sweep matters more than its picture.
            logger.info("The Sweep tab is off for this sweep.", exc_info=True)
            self.is_on = False
        spent = time.monotonic() - now
        self.progress_due = now + max(SECONDS_BETWEEN_UPDATES, spent / _SHARE_OF_TIME)

    def _send(self, event: Event, now: float) -> None:
        if not self.registered:
            self.client.register_plugin(SweepTab())
            self.registered = True
        update: dict[str, Any] = {
            "kind": event.kind,
            "message": event.message,
            "share": float(event.done / event.total) if event.total else 0.0,
            "elapsed": now - self.began,
            "left": self._time_left(event, now),
        }
        if event.kind == "started":
            update["headline"] = event.message
        reply = self._show(event.sweep, update)
        self.is_on = reply["has_tab"]
        # Scores cost a Dataset, so unless someone watches they go only now and then.
        due = event.kind == "progress" and (reply["watched"] or now > self.scores_due)
        if self.is_on and (due or event.kind == "finished"):
            self._show(event.sweep, {"scores": leading_scores(event.snapshot())})
            self.scores_due = now + _SECONDS_UNWATCHED

    def _show(self, sweep: str, update: dict[str, Any]) -> dict[str, bool]:
        show = self.client.scheduler.knnsweep_show
        return self.client.sync(show, sweep=sweep, update=update, callback_timeout=_TIMEOUT_SECONDS)

    def _time_left(self, event: Event, now: float) -> float | None:
        if self.first_work is None or event.done <= self.first_work[1]:
            return None
        then, done_then = self.first_work
        return float((event.total - event.done) * (now - then) / (event.done - done_then))

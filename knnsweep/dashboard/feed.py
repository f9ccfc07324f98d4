"""The client's side of the tab: turn a sweep's events into small updates for the scheduler."""

import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from distributed import Client

from knnsweep.dashboard.plugin import SweepTab
from knnsweep.drawing.scales import is_numeric, scale_of, spread
from knnsweep.results.standings import Standings, with_error, word

if TYPE_CHECKING:
    from knnsweep.engine.events import Event

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_UPDATES = 0.5
_SHARE_OF_TIME = 0.02
_SECONDS_UNWATCHED = 10
_TIMEOUT_SECONDS = 10
_MOST_CELLS, _MOST_CURVES, _MOST_POINTS = 10, 6, 300


def attach(client: Client) -> Callable[["Event"], None]:
    """A listener that shows a sweep in the dashboard of ``client``'s scheduler. It never raises."""
    return _Feed(client)


class _Feed:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.wanted, self.registered = True, False
        self.next_update = 0.0
        self.began = time.monotonic()
        self.scores_due = self.began + _SECONDS_UNWATCHED
        # When work first arrived, and how much. Waiting, compiling and resuming come before it.
        self.first: tuple[float, float] | None = None

    def __call__(self, event: "Event") -> None:
        now = time.monotonic()
        if self.first is None and event.kind == "progress" and event.done:
            self.first = now, event.done
        if not self.wanted or (event.kind == "progress" and now < self.next_update):
            return
        try:
            self._send(event, now)
        except Exception:
            # The tab rests on dask's internals, and a sweep matters more than its picture.
            logger.info("The Sweep tab is off for this sweep.", exc_info=True)
            self.wanted = False
        spent = time.monotonic() - now
        self.next_update = now + max(SECONDS_BETWEEN_UPDATES, spent / _SHARE_OF_TIME)

    def _send(self, event: "Event", now: float) -> None:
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
        self.wanted = reply["has_tab"]
        # Scores cost a Dataset, so unless someone watches they go only now and then.
        due = event.kind == "progress" and (reply["watched"] or now > self.scores_due)
        if self.wanted and (due or event.kind == "finished"):
            self._show(event.sweep, {"scores": digest(event.snapshot())})
            self.scores_due = now + _SECONDS_UNWATCHED

    def _show(self, sweep: str, update: dict[str, Any]) -> dict[str, bool]:
        show = self.client.scheduler.knnsweep_show
        return self.client.sync(show, sweep=sweep, update=update, callback_timeout=_TIMEOUT_SECONDS)

    def _time_left(self, event: "Event", now: float) -> float | None:
        if self.first is None or event.done <= self.first[1]:
            return None
        then, done_then = self.first
        return float((event.total - event.done) * (now - then) / (event.done - done_then))


def digest(result: xr.Dataset) -> dict[str, Any]:
    """The best cells and a curve for each axis, at a size that no grid can raise."""
    standings = Standings(result)
    rows = []
    for flat in standings.order()[:_MOST_CELLS]:
        position = standings.position(flat)
        words = [word(axis, value) for axis, value in standings.cell(position).items()]
        rows.append([*words, with_error(standings.mean[position], standings.error[position])])
    longest = sorted(standings.axes, key=lambda axis: -standings.values.sizes[axis])
    return {
        "label": standings.label,
        "header": [*standings.axes, standings.label],
        "rows": rows,
        "curves": [
            _curve(standings, axis)
            for axis in longest[:_MOST_CURVES]
            if standings.values.sizes[axis] > 1
        ],
    }


def _curve(standings: Standings, axis: str) -> dict[str, Any]:
    values = standings.coordinate(axis)
    order = np.argsort(values) if is_numeric(values) else np.arange(len(values))
    shown = order[spread(len(values), _MOST_POINTS)]
    return {
        "scale": asdict(scale_of(axis, values[shown])),
        "scores": standings.profile(axis)[shown].tolist(),
    }

"""The scheduler's side of the tab: hold the latest state of each sweep, and serve the page."""

import time
from typing import Any

from distributed import Scheduler, SchedulerPlugin
from tornado.ioloop import IOLoop

_MOST_SWEEPS = 8
_SECONDS_WATCHED = 5


class SweepTab(SchedulerPlugin):
    name = "knnsweep_tab"
    idempotent = True

    def __init__(self) -> None:
        self.sweeps: dict[str, dict[str, Any]] = {}
        """In the order they started. Replaced, never changed: pages read it from other threads."""
        self.has_tab = False
        self.last_viewed = float("-inf")

    def start(self, scheduler: Scheduler) -> None:  # type: ignore[override]
        scheduler.handlers["knnsweep_show"] = self.show
        # The only further application that dask serves is its bokeh dashboard, or else Jupyter.
        for application in scheduler.http_application.applications:
            if hasattr(application, "app_paths"):
                self._add_page(scheduler, application.prefix)
                break

    def show(self, sweep: str, update: dict[str, Any]) -> dict[str, bool]:
        sweeps = dict(self.sweeps)
        if update.get("kind") == "started":
            sweeps.pop(sweep, None)
        sweeps[sweep] = {**sweeps.get(sweep, {}), **update, "heard": time.monotonic()}
        self.sweeps = dict(list(sweeps.items())[-_MOST_SWEEPS:])
        watched = time.monotonic() - self.last_viewed < _SECONDS_WATCHED
        return {"has_tab": self.has_tab, "watched": watched}

    def view(self) -> dict[str, dict[str, Any]]:
        self.last_viewed = time.monotonic()
        return self.sweeps

    def _add_page(self, scheduler: Scheduler, prefix: str) -> None:
        from distributed.dashboard.core import BokehApplication
        from distributed.dashboard.scheduler import template_variables

        variables = template_variables(scheduler)
        application = BokehApplication(
            {"/sweep": self._open_page}, scheduler, prefix=prefix, template_variables=variables
        )
        # The scheduler stops each of its applications as it closes.
        scheduler.http_application.add_application(application)
        application.initialize(IOLoop.current())
        application.start()
        # dask's own pages hold this same list, so they show the tab too.
        variables["pages"].insert(1, "sweep")
        self.has_tab = True

    def _open_page(self, scheduler: Scheduler, variables: dict[str, Any], document: Any) -> None:
        from knnsweep.dashboard.page import fill_document

        fill_document(document, variables, self.view)

"""The tab as a browser sees it."""

import time
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Div, HoverTool, Row
from dask.utils import format_time
from distributed.dashboard.components.scheduler import env

from knnsweep.drawing.canvas import COLOURS, canvas
from knnsweep.drawing.scales import Scale
from knnsweep.drawing.tables import STYLE, html_table

Sweeps = dict[str, dict[str, Any]]
_REFRESH_MILLISECONDS = 500
_SECONDS_OF_SILENCE = 60


def fill_document(
    document: Document, variables: dict[str, Any], view: Callable[[], Sweeps]
) -> None:
    page = _Page(view)
    page.refresh()
    document.add_root(page.root)
    document.add_periodic_callback(page.refresh, _REFRESH_MILLISECONDS)
    document.title = "Dask: Sweep"
    document.template = env.get_template("simple.html")
    document.template_variables.update(variables)


class _Page:
    """The progress of every recent sweep, and the scores of the newest."""

    def __init__(self, view: Callable[[], Sweeps]) -> None:
        self.view = view
        self.progress, self.earlier, self.table = (
            Div(stylesheets=[STYLE], disable_math=True, styles={"font-size": "14px"})
            for _ in range(3)
        )
        self.curves = Row(sizing_mode="stretch_width", styles={"flex-wrap": "wrap"})
        self.root = column(
            self.progress, self.curves, self.table, self.earlier, sizing_mode="stretch_width"
        )
        self.scores: dict[str, Any] | None = None
        self.axes: tuple[str, list[Scale]] | None = None
        self.sources: list[ColumnDataSource] = []

    def refresh(self) -> None:
        earlier = dict(self.view())
        if not earlier:
            self.progress.text = "<h2>No sweep has started yet</h2>"
            return
        _, newest = earlier.popitem()
        message = newest["message"] or newest.get("headline", "")
        self.progress.text = (
            f"<h2>{_status(newest)}</h2><p>{escape(message)}</p>"
            f"<progress value='{float(newest['share'])}' style='width: 80vw'></progress>"
        )
        rows = [(state.get("headline", name), _status(state)) for name, state in earlier.items()]
        listed = html_table(["sweep", "progress"], reversed(rows))
        self.earlier.text = f"<h3>Earlier sweeps</h3>{listed}" if rows else ""
        if newest.get("scores") is not self.scores:
            self._show_scores(newest.get("scores"), newest["kind"] == "finished")

    def _show_scores(self, scores: dict[str, Any] | None, final: bool) -> None:
        self.scores = scores
        scores = scores or {"label": "", "rows": [], "curves": []}
        self.table.text = ""
        if scores["rows"]:
            heading = "Best cells" if final else "Best cells so far"
            self.table.text = f"<h3>{heading}</h3>{html_table(scores['header'], scores['rows'])}"
        # Figures stay while their axes do, so that a zoom outlasts an update.
        label, scales = scores["label"], [Scale(**curve["scale"]) for curve in scores["curves"]]
        if (label, scales) != self.axes:
            self.axes = label, scales
            drawn = [_empty_curve(scale, label) for scale in scales]
            self.sources = [source for _, source in drawn]
            self.curves.children = [figure for figure, _ in drawn]
        for source, curve in zip(self.sources, scores["curves"], strict=True):
            source.data["score"] = np.array(curve["scores"])


def _status(state: dict[str, Any]) -> str:
    if state["kind"] == "finished":
        return f"Finished in {format_time(state['elapsed'])}"
    if state["kind"] == "waiting":
        return "Waiting"
    status = f"{int(100 * state['share'])}% done"
    # A sweep that was interrupted sends no last event.
    silence = time.monotonic() - state["heard"]
    if silence > _SECONDS_OF_SILENCE:
        return f"{status}, no news for {format_time(silence)}"
    left = state["left"]
    if left is None:
        return status
    roughly = f"{left:.0f} s" if left < 600 else format_time(left)
    return f"{status}, about {roughly} left"


def _empty_curve(scale: Scale, label: str) -> tuple[Any, ColumnDataSource]:
    nothing = np.full(len(scale.words), np.nan)
    source = ColumnDataSource(
        {"x": list(scale.positions), "word": list(scale.words), "score": nothing}
    )
    drawn = canvas(f"Best {label} at each {scale.name}", scale, label, width=460, height=300)
    if scale.kind != "words":
        # Unseen, these span the axis, which would otherwise fit only the points there are so far.
        drawn.vspan(x=[scale.positions[0], scale.positions[-1]], line_alpha=0)
        drawn.line("x", "score", source=source, color=COLOURS[0], line_width=2)
    size = 8 if len(scale.words) < 30 else 3
    dots = drawn.scatter("x", "score", source=source, color=COLOURS[0], size=size)
    tooltips = [(scale.name, "@word"), (label, "@score{%.4g}")]
    printf = {"@score": "printf"}
    drawn.add_tools(HoverTool(renderers=[dots], tooltips=tooltips, formatters=printf, mode="vline"))
    return drawn, source

import io
import sys
import threading

from knnsweep.engine import progress
from knnsweep.engine.events import Event


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.redrawn = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        if self.getvalue().count("spent") > 1:
            self.redrawn.set()


def test_the_bar_is_redrawn_while_no_job_finishes(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.02)
    with progress.progress_bar(0):
        assert terminal.redrawn.wait(30)


def test_a_log_file_gets_the_wait_and_the_headline_as_whole_lines(capsys):
    with progress.progress_bar(0) as show:
        show(Event("waiting", "name", 0, 0, "Waiting", None))
        show(Event("started", "name", 0, 2, "Headline", None))
        show(Event("finished", "name", 2, 2, "", None))
    waiting, headline, bar, _ = capsys.readouterr().err.split("\n")
    assert (waiting, headline) == ("Waiting", "Headline")
    assert "100%" in bar

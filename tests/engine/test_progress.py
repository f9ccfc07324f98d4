import io
import sys
import threading

from knnsweep.engine import progress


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

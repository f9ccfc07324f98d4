"""The command line: parse, call, print."""

from knnsweep.cli.entry import main

__all__ = ["main"]

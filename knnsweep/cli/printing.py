"""Results go to standard output, and everything else to standard error."""

import sys


def say(*messages: str) -> None:
    """Tell the user. Messages quote their data, whose control characters must stay text."""
    for line in "\n".join(messages).splitlines():
        if not line.isprintable():
            from knnsweep.analysis.rendering import printable  # pandas would slow every mistake

            line = printable(line)
        print(line, file=sys.stderr)

"""Results go to standard output, and everything else to standard error."""

import sys

from knnsweep.analysis.printable import printable


def say(*messages: str) -> None:
    """Tell the user. Messages quote their data, whose control characters must stay text."""
    for line in "\n".join(messages).splitlines():
        print(printable(line), file=sys.stderr)

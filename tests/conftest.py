import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def require():
    """Skip when data or a server is absent, except under CI, which must have everything."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def shared_data(require):
    folder = os.environ.get("KNNSWEEP_DATA")
    require(folder and Path(folder).is_dir(), "KNNSWEEP_DATA names no folder of public data")
    return Path(folder).resolve()

"""Published studies, rerun as grids over the public API."""

import os
from pathlib import Path
from typing import Any

from knnsweep.axes.values import one_of, read
from knnsweep.studies.letter.page import write_letter_page
from knnsweep.studies.study import Study
from knnsweep.studies.usps.page import write_usps_page

STUDIES = {"usps": write_usps_page, "letter": write_letter_page}


def run_study(
    name: str, folder: str | os.PathLike[str], quick: bool = False, client: Any = None
) -> Path:
    """Rerun a study, saving its sweeps and one self-contained page in ``folder``.

    Parameters
    ----------
    name : {"usps", "letter"}
    folder
        A second run in the same folder resumes from the saved sweeps.
    quick
        Use cut-down grids, whose files end in ``-quick``.
    client
        A dask client, as for ``sweep``.

    Returns
    -------
    pathlib.Path
        The page.

    Examples
    --------
    >>> run_study("ups", "out")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    knnsweep.errors.InputError: ... Did you mean 'usps'?...
    """
    name = read("study", one_of(STUDIES), name)
    return STUDIES[name](Study(name, Path(folder), quick, client))

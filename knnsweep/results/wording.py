"""Coordinates, cells and scores as text."""

from contextlib import suppress
from typing import Any

import numpy as np

from knnsweep.axes.table import AXES
from knnsweep.errors import InputError


def word(name: str, value: Any) -> str:
    """A coordinate as people write it. A dimension made by ``xarray.concat`` holds anything."""
    if name in AXES:
        with suppress(InputError):
            return AXES[name].show(value)
    return str(value)


def spell(cell: dict[str, Any]) -> str:
    """A cell as text, such as ``k=3, pca=none``."""
    return ", ".join(f"{name}={word(name, value)}" for name, value in cell.items())


def with_error(mean: float, error: float = np.nan) -> str:
    """A score with its standard error, if it has one."""
    return f"{mean:.4g}" if np.isnan(error) else f"{mean:.4g} ± {error:.2g}"

"""What a running sweep tells its listeners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import xarray as xr

Kind = Literal["started", "waiting", "progress", "finished"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    sweep: str
    """Identifies the run."""
    done: float
    total: float
    """Both in estimated seconds of work."""
    message: str
    snapshot: Callable[[], "xr.Dataset"]
    """The result so far. Searches under way are scored on the queries counted yet."""


Listener = Callable[[Event], None]

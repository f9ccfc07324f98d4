"""Defaults and limits that every kind of cluster shares."""

from dask.utils import parse_bytes

from knnsweep.errors import InputError

# dask would otherwise serve the dashboard on every interface, whatever the scheduler's host.
DASHBOARD_ADDRESS = "127.0.0.1:0"
LEAST_MEMORY = "500MB"


def require_count(name: str, value: object) -> None:
    """Refuse anything but a whole number from 1 up."""
    if type(value) is not int or value < 1:
        raise InputError(f"{name}={value!r} must be a whole number, at least 1.")


def require_memory(name: str, value: object) -> None:
    """Refuse anything but a size that a worker can live in."""
    try:
        size = parse_bytes(str(value))
    except ValueError:
        size = 0
    if size < parse_bytes(LEAST_MEMORY):
        raise InputError(
            f"{name}={value!r} must be a size such as '4GB', and at least {LEAST_MEMORY}, "
            "much of which a worker needs for its libraries."
        )

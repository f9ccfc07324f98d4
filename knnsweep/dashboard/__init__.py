"""A "Sweep" tab in dask's dashboard."""

from knnsweep.dashboard.feed import attach

__all__ = ["attach"]

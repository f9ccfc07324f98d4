"""A plan becomes dask tasks and events."""

"""The kNN method on numpy arrays: splits, spaces, searches, votes and totals. No dask."""

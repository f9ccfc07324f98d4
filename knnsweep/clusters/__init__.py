"""Starting dask clusters, and checking that one can run a sweep."""

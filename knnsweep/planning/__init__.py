"""What the cells of a grid share, and how the work is cut. Pure, and free of dask."""

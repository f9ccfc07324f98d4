"""The fitted steps that lead from raw features to the space a search runs in."""

"""From neighbours to predictions and the statistics of scores."""

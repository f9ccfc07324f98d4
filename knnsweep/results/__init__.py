"""A sweep's totals, the Dataset built from them, and the store that keeps them."""

"""Kernels that turn neighbours into votes, predictions and the statistics of scores."""

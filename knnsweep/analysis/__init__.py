"""Choosing: ranking, comparing and refitting the cells of a result."""

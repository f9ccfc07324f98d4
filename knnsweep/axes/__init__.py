"""The tables of axes, metrics, weightings and scores, and their validation. No heavy imports."""

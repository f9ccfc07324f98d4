"""Plots and pages, drawn with bokeh."""

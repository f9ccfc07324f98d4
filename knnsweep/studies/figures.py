"""Figures of a study's page: curves that fit two abreast, weights and images."""

import math
from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import ColorBar, LinearColorMapper, Plot
from bokeh.palettes import Greys256, RdBu11

import knnsweep as ks
from knnsweep.drawing.canvas import COLOURS, canvas

HALF, WHOLE = 565, 1150
_IMAGES_ACROSS, _LINE_HEIGHT = 25, 1.6


def half_curves(result: xr.Dataset, title: str, x: str, hue: str | None = None) -> Any:
    return half_wide(ks.plot(result, x=x, hue=hue, title=title))


def half_wide(layout: Any) -> Any:
    for drawn in layout.select({"type": Plot}):
        drawn.width = HALF
    return layout


def _without_axes(title: str, subtitle: str, **options: Any) -> Any:
    drawn = canvas(title, "", "", subtitle, **options)
    drawn.axis.visible = drawn.grid.visible = False
    return drawn


def weight_map(weights: np.ndarray, title: str, subtitle: str) -> Any:
    """A matrix with its first row on top, red above 0 and blue below."""
    drawn = _without_axes(title, subtitle, width=HALF, height=480, match_aspect=True)
    reach = float(np.quantile(abs(weights), 0.995))
    mapper = LinearColorMapper(palette=RdBu11, low=-reach, high=reach)
    drawn.image([weights[::-1].astype(np.float32)], x=0, y=0, dw=1, dh=1, color_mapper=mapper)
    drawn.add_layout(ColorBar(color_mapper=mapper, width=14), "right")
    return drawn


def strips(images: np.ndarray, labels: np.ndarray, title: str, subtitle: str) -> Any:
    """(strips, images, height, width) with their labels. A strip's first image is its subject."""
    n_strips, length = labels.shape
    abreast = _IMAGES_ACROSS // (length + 1)
    n_lines = max(1, math.ceil(n_strips / abreast))
    strip, place = np.indices(labels.shape).reshape(2, -1)
    line, column = np.divmod(strip, abreast)
    # In widths of an image. One is left between strips, and a fifth after each subject.
    x = column * (length + 1) + place + 0.2 * (place > 0)
    y = -_LINE_HEIGHT * line
    frame = {"x_range": (-0.2, _IMAGES_ACROSS), "y_range": (1.1 - _LINE_HEIGHT * n_lines, 1.1)}
    drawn = _without_axes(title, subtitle, width=WHOLE, height=70 + 74 * n_lines, **frame)
    tiles = [image[::-1] for image in images.reshape(-1, *images.shape[2:]).astype(np.float32)]
    drawn.image(tiles, x=x, y=y, dw=0.9, dh=0.9, palette=Greys256[::-1])
    colour = np.where(labels == labels[:, :1], "black", COLOURS[1]).ravel().tolist()
    text = labels.astype(str).ravel().tolist()
    drawn.text(
        x + 0.45, y - 0.05, text=text, text_color=colour, anchor="top_center", text_font_size="13px"
    )
    return drawn

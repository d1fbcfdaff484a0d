"""Side markers and burned-in text."""

from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tubeseg.core.geometry import Shape
from tubeseg.synth.brush import Ink
from tubeseg.synth.recipe import MAX_LETTER_PX, Lettering

MARKERS = ("L", "R", "AP", "PA")
WORDS = (
    "PORTABLE",
    "SUPINE",
    "SEMI-ERECT",
    "UPRIGHT",
    "MOBILE",
    "ICU",
    "Bed 12",
    "AP sitting",
    "90 kV",
    "07:45",
)


def random_lettering(rng: np.random.Generator, shape: Shape, *, weight: float) -> Lettering:
    """A marker or a word, usually near an edge of the film."""
    is_marker = rng.random() < 0.5
    height = rng.uniform(0.035, 0.075) if is_marker else rng.uniform(0.02, 0.04)
    row, col = rng.beta(0.5, 0.9) * 0.92, rng.beta(0.4, 0.4) * 0.88
    return Lettering(
        text=str(rng.choice(MARKERS if is_marker else WORDS)),
        row=int(row * shape[0]),
        col=int(col * shape[1]),
        height_px=int(np.clip(height * min(shape), 6, MAX_LETTER_PX)),
        weight=weight,
        bold=bool(rng.random() < 0.5),
    )


@lru_cache(maxsize=128)
def _font(height_px: int) -> Any:
    return ImageFont.load_default(height_px)


def stamp(lettering: Lettering, shape: Shape) -> Ink:
    """Return the antialiased letters, from 0 to 1."""
    font, outline = _font(lettering.height_px), lettering.bold * max(1, lettering.height_px // 24)
    left, top, right, bottom = font.getbbox(lettering.text, stroke_width=outline)
    tile = Image.new("L", (right - left + 1, bottom - top + 1))
    ImageDraw.Draw(tile).text((-left, -top), lettering.text, 255, font, stroke_width=outline)
    levels = np.asarray(tile)
    rows, cols = np.nonzero(levels)
    values, rows, cols = levels[rows, cols] / np.float32(255), rows + lettering.row, cols + lettering.col
    inside = (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])
    return Ink((rows * shape[1] + cols)[inside], values[inside], values[inside] >= 0.4)

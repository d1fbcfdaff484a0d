"""Text on pictures. A piece of text is an 8-bit array that says how much of each pixel its letters cover."""

from collections.abc import Iterator
from functools import cache, lru_cache

import cv2
import numpy as np
from font_source_sans_pro import font_files_ttf
from PIL import Image, ImageColor, ImageDraw, ImageFont

from tubeseg.core.geometry import Array

OUTLINE_PX = 2
SPACE = 0.3  # of the font's size


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    file = font_files_ttf["SourceSansProSemibold" if bold else "SourceSansPro"]
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=4096)
def _word(word: str, size: int, bold: bool) -> Array:
    """A word and the space after it. Rendering is slow, and reports repeat few words."""
    font = _font(size, bold)
    image = Image.new("L", (round(font.getlength(word) + SPACE * size), sum(font.getmetrics())))
    ImageDraw.Draw(image).text((0, 0), word, 255, font)
    return np.asarray(image)


def line_of(text: str, size: int, *, bold: bool = False) -> Array:
    """`text` on one line."""
    return np.hstack([_word(word, size, bold) for word in text.split() or [""]])


def paragraph(text: str, size: int, width_px: int, *, bold: bool = False) -> Iterator[Array]:
    """`text` on as many lines as it needs."""
    line: list[Array] = []
    used_px = 0
    for word in (_word(word, size, bold) for word in text.split()):
        if line and used_px + word.shape[1] > width_px:
            yield np.hstack(line)
            line, used_px = [], 0
        line.append(word)
        used_px += word.shape[1]
    if line:
        yield np.hstack(line)


def write(picture: Array, text: Array, top: int, left: int, colour: str) -> None:
    """Paint `text` on an RGB picture, in place, as far as it fits."""
    text = text[max(-top, 0) :, max(-left, 0) :]
    region = picture[max(top, 0) :, max(left, 0) :][: text.shape[0], : text.shape[1]]
    if region.size:
        cover = text[: region.shape[0], : region.shape[1]].astype(np.float32) / 255
        region[:] = cv2.blendLinear(filled(region.shape[0], region.shape[1], colour), region, cover, 1 - cover)


def write_outlined(picture: Array, text: Array, top: int, left: int, colour: str) -> None:
    """`write` inside a black outline, so that it shows on any part of a film."""
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * OUTLINE_PX + 1,) * 2)
    write(picture, cv2.dilate(np.pad(text, OUTLINE_PX), brush), top - OUTLINE_PX, left - OUTLINE_PX, "black")
    write(picture, text, top, left, colour)


def filled(rows: int, cols: int, colour: str) -> Array:
    """An RGB picture of one colour."""
    return np.tile(np.array(ImageColor.getrgb(colour), np.uint8), (1, cols, 1)).repeat(rows, axis=0)

"""Films as 8-bit pictures."""

from pathlib import Path
from typing import Any
from zlib import Z_RLE

import cv2
import numpy as np
from PIL import Image

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.support.files import replacing

GREYS = 128  # of a palette's 256 entries


def display_frame(film: Radiograph, long_side_px: int) -> Frame:
    """The whole film in its true proportions."""
    aspect = np.clip(film.spacing.row_mm / film.spacing.col_mm, 0.5, 2) if film.spacing else 1
    size = np.array([film.shape[0] * aspect, film.shape[1]])
    rows, cols = np.maximum(np.round(size * long_side_px / size.max()), 8).astype(int).tolist()
    return Frame.of(film.shape).resize((rows, cols))


def windowed(film: Radiograph, frame: Frame) -> Array:
    """The film in its `display_frame`, with enough local contrast to show tubes over the mediastinum."""
    pixels = _resized(film.pixels, frame)
    rows, cols = (slice(side // 10, side - side // 10, 1 + side // 128) for side in pixels.shape)
    dark, bright = np.quantile(pixels[rows, cols], [0.005, 0.998]).tolist()
    gain = 240 / max(bright - dark, 1e-3)
    grey = cv2.addWeighted(pixels, gain, pixels, 0, -gain * dark, dtype=cv2.CV_8U)
    return cv2.addWeighted(grey, 0.45, cv2.createCLAHE(2.5, (6, 6)).apply(grey), 0.55, 0)


def _resized(pixels: Array, frame: Frame) -> Array:
    """Halve, and interpolate the rest of the way: several times faster than averaging by an uneven factor."""
    rows, cols = frame.shape
    if min(np.divide(pixels.shape, frame.shape)) >= 4:
        pixels = cv2.resize(pixels, (2 * cols, 2 * rows), interpolation=cv2.INTER_LINEAR)
    if min(np.divide(pixels.shape, frame.shape)) >= 2:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (cols, rows), interpolation=cv2.INTER_LINEAR)


def save_picture(path: Path, pixels: Array, *parameters: Any) -> Path:
    """Write grey or RGB `pixels` in the format that the suffix names, all or nothing."""
    _, packed = cv2.imencode(path.suffix, pixels if pixels.ndim == 2 else pixels[..., ::-1], list(parameters))
    with replacing(path) as scratch:
        scratch.write_bytes(packed)
    return path


def save_with_palette(path: Path, picture: Array) -> Path:
    """Write an RGB picture that is mostly grey as a PNG with a palette, which is a third of the work and the size."""
    red, green, blue = cv2.split(picture)
    indices = green // (256 // GREYS)
    palette = np.linspace(0, 255, GREYS).round().astype(int).repeat(3).tolist()
    coloured = (red != green) | (green != blue)
    if coloured.any():
        colours = Image.merge("RGB", [Image.fromarray(channel[coloured][None]) for channel in (red, green, blue)])
        reduced = colours.quantize(256 - GREYS, Image.Quantize.FASTOCTREE)
        indices[coloured] = np.asarray(reduced)[0] + GREYS
        palette += reduced.getpalette() or []
    image = Image.fromarray(indices)
    image.putpalette(palette)
    with replacing(path) as scratch:
        image.save(scratch, "PNG", compress_level=1, compress_type=Z_RLE)
    return path

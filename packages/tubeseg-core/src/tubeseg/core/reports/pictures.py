"""Films as 8-bit pictures."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.support.files import replacing


def display_frame(film: Radiograph, long_side_px: int) -> Frame:
    """The whole film in its true proportions."""
    aspect = np.clip(film.spacing.row_mm / film.spacing.col_mm, 0.5, 2) if film.spacing else 1
    size = np.array([film.shape[0] * aspect, film.shape[1]])
    rows, cols = np.maximum(np.round(size * long_side_px / size.max()), 8)
    return Frame.of(film.shape).resize((rows, cols))


def windowed(film: Radiograph, frame: Frame) -> Array:
    """The film in `frame`, with enough local contrast to show tubes over the mediastinum."""
    pixels = frame.apply(film.pixels)
    rows, cols = (slice(side // 10, side - side // 10, 3) for side in pixels.shape)
    dark, bright = np.quantile(pixels[rows, cols], [0.005, 0.998]).tolist()
    grey = cv2.convertScaleAbs(np.maximum(pixels - dark, 0), alpha=240 / max(bright - dark, 1e-3))
    return cv2.addWeighted(grey, 0.45, cv2.createCLAHE(2.5, (6, 6)).apply(grey), 0.55, 0)


def save_picture(path: Path, pixels: Array, *parameters: Any) -> Path:
    """Write grey or RGB `pixels` in the format that the suffix names, all or nothing."""
    _, packed = cv2.imencode(path.suffix, pixels if pixels.ndim == 2 else pixels[..., ::-1], list(parameters))
    with replacing(path) as scratch:
        scratch.write_bytes(packed)
    return path

"""From a film to what the networks see. Training and inference share every step."""

from weakref import WeakKeyDictionary

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame

GRID_PX = 32
DARKEST, BRIGHTEST = -0.25, 1.25
_working: WeakKeyDictionary[Radiograph, dict[int, tuple[Array, Frame]]] = WeakKeyDictionary()


def working_image(film: Radiograph, side_px: int) -> tuple[Array, Frame]:
    """The film's content on square pixels, about `side_px` squared in area, and its frame.

    Only the spacing's aspect matters, so a missing or stale spacing cannot mislead a network.
    Models that look at the same film share the result.
    """
    sizes = _working.setdefault(film, {})
    if side_px not in sizes:
        rows, cols = (GRID_PX * max(1, round(side / GRID_PX)) for side in film.upright_frame(side_px).shape)
        frame = film.content.resize((rows, cols))
        sizes[side_px] = stretch(frame.apply(film.pixels)), frame
    return sizes[side_px]


def stretch(pixels: Array) -> Array:
    """Put the 1st and 99th percentiles at 0 and 1, so that a bright marker does not set the range."""
    dark, bright = np.quantile(pixels[::4, ::4], [0.01, 0.99]).tolist()
    return np.clip((pixels - dark) / max(bright - dark, 1e-3), DARKEST, BRIGHTEST)


def _wide_blur(pixels: Array, width: int) -> Array:
    return cv2.blur(cv2.blur(pixels, (width, width)), (width, width))


def filter_channels(pixels: Array) -> Array:
    """(rows, cols, 3): the image less its shading, a fine band for lines and a coarse one for the airway.

    Each band is divided by its local strength, which evens out exposure and vendors' sharpening.
    """
    smooth = cv2.GaussianBlur(pixels, (0, 0), 2)
    channels = [(pixels - _wide_blur(pixels, 65)) * 7]
    for band, floor in ((pixels - smooth, 0.001), (smooth - _wide_blur(smooth, 19), 0.003)):
        channels.append(band * 0.8 / (_wide_blur(np.abs(band), 33) + floor))
    return np.clip(cv2.merge(channels), -5, 5)


def thumbnail_channels(pixels: Array, side_px: int) -> Array:
    """What the view network sees of a film: all of it, squeezed into a square."""
    return filter_channels(stretch(cv2.resize(pixels, (side_px, side_px), interpolation=cv2.INTER_AREA)))


def clahe(pixels: Array, clip_limit: float = 2.0) -> Array:
    """Contrast-limited adaptive histogram equalisation, in tiles of about 64 pixels."""
    tiles = (max(1, pixels.shape[1] // 64), max(1, pixels.shape[0] // 64))
    return cv2.createCLAHE(clip_limit, tiles).apply(to_bytes(pixels)).astype(np.float32) / 255


def denoised(pixels: Array, weight: float = 0.03, most_steps: int = 9, tolerance: float = 2e-4) -> Array:
    """Total-variation denoising, by Chambolle's projection algorithm. It stops once its cost has settled."""
    step_size, smooth, costs = 0.25, pixels, []
    flow = np.zeros((2, *pixels.shape), np.float32)
    for _ in range(most_steps):
        slope = np.stack([np.diff(smooth, axis=0, append=smooth[-1:]), np.diff(smooth, axis=1, append=smooth[:, -1:])])
        steepness = np.hypot(*slope)
        costs.append(((smooth - pixels) ** 2).sum() + weight * steepness.sum())
        if len(costs) > 1 and abs(costs[-1] - costs[-2]) < tolerance * costs[0]:
            break
        flow = (flow - step_size * slope) / (1 + steepness * step_size / weight)
        smooth = pixels - np.diff(flow[0], axis=0, prepend=0) - np.diff(flow[1], axis=1, prepend=0)
    return smooth.astype(np.float32)


def to_bytes(pixels: Array) -> Array:
    """Round grey levels from 0 to 1 to eight bits."""
    return (np.clip(pixels, 0, 1) * 255 + 0.5).astype(np.uint8)


def equalised(pixels: Array, preprocessing: str) -> Array:
    """Yi et al.'s preprocessing: ``"clahe"``, or ``"clahe-denoise"``."""
    grey = clahe(pixels)
    if preprocessing == "clahe-denoise":  # in place of the paper's BM3D, which is not free to use
        return denoised(grey)
    return grey


def grey_channels(pixels: Array) -> Array:
    """(rows, cols, 3): grey levels from 0 to 1, centred, as a colour picture."""
    return cv2.merge([(pixels - 0.5) * 4] * 3)


def with_position(image: Array, on_film: Frame) -> Array:
    """Add each pixel's row and column on the film, from −1 to 1, as two more channels."""
    rows = np.arange(image.shape[0], dtype=np.float32)[:, None]
    cols = np.arange(image.shape[1], dtype=np.float32)
    to_unit = on_film.resize((2, 2)).matrix[:2].tolist()
    return cv2.merge([image, *(down * rows + (across * cols + (shift - 0.5)) for down, across, shift in to_unit)])


def segmenter_channels(pixels: Array, preprocessing: str, on_film: Frame) -> Array:
    """(rows, cols, 5): three image channels, then each pixel's position from −1 to 1.

    `on_film` is the whole film as a frame over `pixels`, which may be only a part of it.
    """
    if preprocessing == "filters":
        return with_position(filter_channels(pixels), on_film)
    return with_position(grey_channels(equalised(pixels, preprocessing)), on_film)

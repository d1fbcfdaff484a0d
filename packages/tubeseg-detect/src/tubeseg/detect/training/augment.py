"""Random changes of framing and of image quality, wide enough to cover other hospitals' films."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Frame, Shape
from tubeseg.detect.preprocessing import clahe, to_bytes


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_pose(rng: np.random.Generator, shape: Shape, zoom: float, *, mirror_share: float) -> Frame:
    """A whole film at about `zoom`, stretched, tilted and perhaps mirrored."""
    size = np.array(shape) * zoom * log_uniform(rng, 0.76, 1.32) * log_uniform(rng, 0.91, 1.1) ** np.array([1, -1])
    tilt = rng.uniform(-28, 28) if rng.random() < 0.3 else rng.normal(0, 5)
    frame = Frame.of(shape).resize((round(size[0]), round(size[1]))).rotate(tilt)
    return frame.mirror() if rng.random() < mirror_share else frame


def paper_pose(rng: np.random.Generator, shape: Shape, zoom: float) -> Frame:
    """Yi et al.'s: rotation within ±60°, a flip, and a scale from 0.5 to 1.1."""
    rows, cols = np.round(np.array(shape) * zoom * rng.uniform(0.5, 1.1))
    frame = Frame.of(shape).resize((rows, cols)).rotate(rng.uniform(-60, 60))
    return frame.mirror() if rng.random() < 0.5 else frame


def with_abdomen(rng: np.random.Generator, pixels: Array) -> Array:
    """Lengthen a child's chest film downwards, since a newborn's takes in the abdomen too."""
    belly = pixels[-len(pixels) // 6 :]
    return np.vstack([pixels, cv2.resize(belly[::-1], None, fx=1, fy=rng.uniform(1.5, 5))])


def random_fill(rng: np.random.Generator) -> float:
    """The grey of whatever surrounds a film."""
    return float(rng.choice([0, 0, 0, 1, rng.random()]))


def degrade(rng: np.random.Generator, pixels: Array, *, losses: float = 1.0) -> Array:
    """Change the tone, sharpness, resolution, noise and compression of grey levels from 0 to 1.

    `losses` scales the chance of the changes that destroy detail.
    """
    pixels = np.clip(pixels, 1e-4, 1) ** log_uniform(rng, 0.6, 1.7)
    if rng.random() < 0.12:
        pixels = clahe(pixels, rng.uniform(1, 3))
    if rng.random() < 0.3:  # a vendor's flattening of the shading
        pixels = pixels - rng.uniform(0.2, 0.6) * (cv2.blur(pixels, (45, 45)) - 0.5)
    if rng.random() < 0.25 * losses:
        shrink = rng.uniform(0.55, 0.95)
        small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(small, pixels.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.3 * losses:
        pixels = pixels + rng.standard_normal(pixels.shape, np.float32) * log_uniform(rng, 0.002, 0.014)
    if rng.random() < 0.4:
        pixels = pixels + rng.uniform(0.3, 2) * (pixels - cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.7, 4)))
    if rng.random() < 0.25 * losses:
        _, packed = cv2.imencode(".jpg", to_bytes(pixels), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 97))])
        pixels = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE) / np.float32(255)
    return np.clip(pixels, -0.1, 1.1) * np.float32(rng.uniform(0.75, 1.2))

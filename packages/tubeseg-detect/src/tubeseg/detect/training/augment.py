"""Random changes of framing and of image quality, wide enough to cover other hospitals' films."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Frame, Shape
from tubeseg.detect.preprocessing import BRIGHTEST, DARKEST, clahe, to_bytes

OVERSAMPLING = 1.25
"""Films are held finer than a network sees them, to leave room for zooming in."""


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


def random_fill(rng: np.random.Generator) -> float:
    """The grey of whatever surrounds a film."""
    return float(rng.choice([0, 0, 0, 1, rng.random()]))


def degrade(rng: np.random.Generator, pixels: Array, *, losses: float = 1.0, noise: float = 0.01) -> Array:
    """Change the tone, sharpness, resolution, noise and compression of a working image.

    `losses` scales the chance of the changes that destroy detail, and `noise` is the most that is added.
    """
    gamma = log_uniform(rng, 0.5, 2) if rng.random() < 0.7 else 1.0
    black, white = ((np.array([0, 1]) - DARKEST) / (BRIGHTEST - DARKEST)) ** gamma
    pixels = np.clip((pixels - DARKEST) / (BRIGHTEST - DARKEST), 1e-4, 1) ** gamma
    if rng.random() < 0.1:
        pixels = clahe(pixels, rng.uniform(1, 2.5))
    if rng.random() < 0.25:  # a vendor's flattening of the shading
        pixels = pixels - rng.uniform(0.2, 0.6) * (cv2.blur(pixels, (45, 45)) - 0.5)
    if rng.random() < 0.25 * losses:
        shrink = rng.uniform(0.5, 0.95)
        small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(small, pixels.shape[::-1], interpolation=cv2.INTER_LINEAR)
    if rng.random() < 0.3 * losses:
        pixels = pixels + rng.standard_normal(pixels.shape, np.float32) * (noise * log_uniform(rng, 0.15, 1))
    if rng.random() < 0.35:
        pixels = pixels + rng.uniform(0.3, 2) * (pixels - cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 0.7, 4)))
    if rng.random() < 0.2 * losses:
        _, packed = cv2.imencode(".jpg", to_bytes(pixels), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(84, 98))])
        pixels = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE) / np.float32(255)
    # The film's own percentiles would put black and white back where they were.
    pixels = (pixels - np.float32(black)) * np.float32(rng.uniform(0.85, 1.15) / (white - black))
    return np.clip(pixels, DARKEST, BRIGHTEST)

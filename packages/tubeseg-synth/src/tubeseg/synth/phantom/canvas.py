"""Paints the soft shapes that phantoms are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array
from tubeseg.synth.spline import bspline

GRID = 512


class Canvas:
    """Paints soft shapes given in (down, left) millimetres from the carina."""

    def __init__(self, carina_px: Array, stretch: Array, *, field_mm: float) -> None:
        self.carina_px = carina_px
        self.px_per_mm = GRID / field_mm
        self.scale = stretch * self.px_per_mm

    def _xy(self, points_mm: Array) -> Array:
        return np.round((points_mm * self.scale + self.carina_px)[:, ::-1] * 16).astype(np.int32)

    def _soften(self, layer: Array, blur_mm: float) -> Array:
        width = int(blur_mm * self.px_per_mm * 2.4) | 1
        return cv2.blur(cv2.blur(layer.astype(np.float32) / 255, (width, width)), (width, width))

    def regions(self, outlines: Sequence[ArrayLike], blur_mm: float) -> Array:
        """A layer that is 1 inside the smoothed `outlines`."""
        layer = np.zeros((GRID, GRID), np.uint8)
        for outline in map(np.asarray, outlines):
            curve = bspline(np.vstack([outline, outline[:1]]).astype(float), step=4)
            cv2.fillPoly(layer, [self._xy(curve)], 255, cv2.LINE_AA, shift=4)
        return self._soften(layer, blur_mm)

    def bands(self, paths: Sequence[tuple[ArrayLike, float]], blur_mm: float) -> Array:
        """A layer that is 1 along each (path, width)."""
        layer = np.zeros((GRID, GRID), np.uint8)
        for path, width_mm in paths:
            curve = self._xy(bspline(np.asarray(path, dtype=float), step=5))
            cv2.polylines(layer, [curve], False, 255, max(1, round(width_mm * self.px_per_mm)), cv2.LINE_AA, shift=4)
        return self._soften(layer, blur_mm)


def both_sides(points: ArrayLike) -> list[Array]:
    """Points on the patient's left, as they lie on the right and on the left."""
    return [np.asarray(points, dtype=float) * (1, side) for side in (-1, 1)]


def symmetric(half: ArrayLike) -> Array:
    """The outline that the patient's left `half` makes with its mirror image."""
    right, left = both_sides(half)
    return np.vstack([left, right[::-1]])


def airway(canvas: Canvas, rng: np.random.Generator) -> Array:
    """The trachea and main bronchi, whose inner walls meet at the origin."""
    right, left = rng.uniform(0.5, 0.7), rng.uniform(0.8, 1.1)
    trachea = ([(-210, rng.normal(0, 4)), (-90, rng.normal(0, 2)), (-14, 0)], 16.0)
    bronchi = [([(-12, 0), (44, -56 * right)], 12.0), ([(-9, 0), (36, 45 * left)], 11.0)]
    return canvas.bands([trachea, *bronchi], 1.3)


def vessels(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Vessels that fan out from each hilum."""
    branches: list[tuple[ArrayLike, float]] = []
    for side in (-1, 1):
        for angle in rng.uniform(-1.3, 1.45, 26):
            reach = np.linspace(0, rng.uniform(45, 125), 4)[:, None]
            path = (24, side * 36) + reach * (np.sin(angle), side * np.cos(angle)) + rng.normal(0, 6, (4, 2))
            branches.append((path, rng.uniform(0.8, 3.2)))
    return canvas.bands(branches, 1.4)


@dataclass(frozen=True)
class Body:
    """A painted patient. `lungs` is 1 where they are, and `field_mm` is the real side of the picture."""

    canvas: Canvas
    density: Array
    lungs: Array
    landmarks_mm: dict[str, tuple[float, float]]
    field_mm: float

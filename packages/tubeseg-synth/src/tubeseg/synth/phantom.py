"""A procedural frontal chest, for demos, tests and backgrounds that need no data."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Point
from tubeseg.core.support.errors import TubesegError
from tubeseg.synth.spline import bspline

GRID = 512
FIELD_MM = 380
PX_PER_MM = GRID / FIELD_MM


class _Canvas:
    """Paints soft shapes given in (down, left) millimetres from the carina."""

    def __init__(self, carina_px: Array, stretch: Array) -> None:
        self.carina_px, self.scale = carina_px, stretch * PX_PER_MM

    def _xy(self, points_mm: Array) -> Array:
        return np.round((points_mm * self.scale + self.carina_px)[:, ::-1] * 16).astype(np.int32)

    def _soften(self, layer: Array, blur_mm: float) -> Array:
        width = int(blur_mm * PX_PER_MM * 2.4) | 1
        return cv2.blur(cv2.blur(layer.astype(np.float32) / 255, (width, width)), (width, width))

    def regions(self, outlines: list[ArrayLike], blur_mm: float) -> Array:
        layer = np.zeros((GRID, GRID), np.uint8)
        for outline in map(np.asarray, outlines):
            curve = bspline(np.vstack([outline, outline[:1]]).astype(float), step=4)
            cv2.fillPoly(layer, [self._xy(curve)], 255, cv2.LINE_AA, shift=4)
        return self._soften(layer, blur_mm)

    def bands(self, paths: list[tuple[ArrayLike, float]], blur_mm: float) -> Array:
        layer = np.zeros((GRID, GRID), np.uint8)
        for path, width_mm in paths:
            curve = self._xy(bspline(np.asarray(path, dtype=float), step=5))
            cv2.polylines(layer, [curve], False, 255, max(1, round(width_mm * PX_PER_MM)), cv2.LINE_AA, shift=4)
        return self._soften(layer, blur_mm)


def _both_sides(points: ArrayLike) -> list[Array]:
    return [np.asarray(points, dtype=float) * (1, side) for side in (-1, 1)]


def _soft_tissue(canvas: _Canvas, rng: np.random.Generator) -> tuple[Array, Array, float]:
    """The density of the body, where its lungs are, and the level of their bases."""
    half = [
        (-330, 52),
        (-160, 52),
        (-128, 62),
        (-112, 150),
        (-95, 235),
        (40, 225),
        (0, 168),
        (130, 165),
        (400, 175),
        (900, 160),
    ]
    body = canvas.regions([[*half, *(np.array(half) * (1, -1))[::-1]]], 7)
    base, wide = rng.uniform(128, 160), rng.uniform(138, 152)
    lung = [(-98, 28), (-112, 62), (-62, 112), (20, wide - 4), (base, wide + 4), (base + 42, wide + 2),
            (base + 5, wide - 22), (base - 18, 75), (base + 10, 18), (base - 30, 16), (0, 17), (-60, 18)]  # fmt: skip
    outlines = [side + rng.normal(0, 2.5, side.shape) for side in _both_sides(lung)]
    apex = rng.uniform(85, 112)
    heart = [(-70, -20), (-62, 18), (-42, 48), (-8, 40), (8, 30), (45, 58), (base - 25, apex + 10),
             (base + 20, apex), (base + 30, -20), (base - 5, -52), (60, -52), (15, -30)]  # fmt: skip
    mediastinum = canvas.regions([np.array(heart) + rng.normal(0, 2, (12, 2))], 2.2)
    lungs = (0.45 * canvas.regions([*outlines], 2) + 0.55 * canvas.regions([*outlines], 11)) * (1 - 0.85 * mediastinum)
    abdomen = canvas.regions([[(base - 30, -170), (base - 60, 0), (base - 30, 170), (900, 200), (900, -200)]], 22)
    bubble = canvas.regions([np.array([(0, 45), (-6, 75), (8, 100), (34, 85), (30, 50)]) + np.array([base + 28, 0])], 5)
    return body * (0.5 + 0.12 * abdomen + 0.09 * mediastinum) - 0.37 * lungs - 0.1 * bubble, lungs, base


def _bones(canvas: _Canvas, rng: np.random.Generator) -> Array:
    pitch = rng.uniform(22, 25)
    behind: list[tuple[ArrayLike, float]] = []
    ahead: list[tuple[ArrayLike, float]] = []
    for rib in range(11):
        level, reach = -102 + rib * pitch, 150 - 88 * np.exp(-rib / 2.1)
        arc = [(level + 4, 16), (level - 10, reach * 0.5), (level + 8, reach), (level + 42, reach + 3)]
        behind += [(side + rng.normal(0, 1.2, (4, 2)), 9) for side in _both_sides(arc)]
        front = [(level + 42, reach), (level + 68, reach * 0.8), (level + 76, reach * 0.45)]
        ahead += [(side, 10) for side in _both_sides(front) if rib < 7]
    girdle = [(side, 13.0) for side in _both_sides([(-62, 20), (-70, 60), (-98, 105), (-100, 160)])]
    girdle += [(side, 34.0) for side in _both_sides([(-72, 182), (-20, 196), (60, 212)])]
    spine: list[ArrayLike] = [
        np.repeat([(top, -17), (top, 17), (top + pitch - 5, 17), (top + pitch - 5, -17)], 2, axis=0)
        for top in np.arange(-230, 440, pitch)
    ]
    ribs = canvas.bands(behind, 0.9)
    cortex = ribs - cv2.blur(ribs, (7, 7))
    column = 0.045 * canvas.regions(spine, 1.5) + 0.13 * canvas.bands([([(-300, 0), (480, 0)], 42)], 8)
    return 0.06 * ribs + 0.05 * cortex + 0.028 * canvas.bands(ahead, 2) + 0.08 * canvas.bands([*girdle], 1.2) + column


def _airway(canvas: _Canvas, rng: np.random.Generator) -> Array:
    """The trachea and main bronchi, whose inner walls meet at the origin."""
    right, left = rng.uniform(0.5, 0.7), rng.uniform(0.8, 1.1)
    trachea = ([(-210, rng.normal(0, 4)), (-90, rng.normal(0, 2)), (-14, 0)], 16.0)
    bronchi = [([(-12, 0), (44, -56 * right)], 12.0), ([(-9, 0), (36, 45 * left)], 11.0)]
    return canvas.bands([trachea, *bronchi], 1.3)


def _vessels(canvas: _Canvas, rng: np.random.Generator) -> Array:
    branches: list[tuple[ArrayLike, float]] = []
    for side in (-1, 1):
        for angle in rng.uniform(-1.3, 1.45, 26):
            reach = np.linspace(0, rng.uniform(45, 125), 4)[:, None]
            path = (24, side * 36) + reach * (np.sin(angle), side * np.cos(angle)) + rng.normal(0, 6, (4, 2))
            branches.append((path, rng.uniform(0.8, 3.2)))
    return canvas.bands(branches, 1.4)


def chest_phantom(rng: np.random.Generator, *, size_px: int = 512, infant: bool = False) -> tuple[Radiograph, Point]:
    """Return a square film of a drawn chest, with a spacing, and the position of its carina.

    It has lungs, heart, ribs, spine, trachea and bronchi. An `infant` is the same drawing at a
    third of the size, with more of the abdomen.
    """
    film, carina, _ = labelled_phantom(rng, size_px=size_px, infant=infant)
    return film, carina


def labelled_phantom(
    rng: np.random.Generator, *, size_px: int = 512, infant: bool = False
) -> tuple[Radiograph, Point, dict[str, Point]]:
    """Return what `chest_phantom` does, and the domes, the hiatus and the cavoatrial junction."""
    if not 32 <= size_px <= 10_000:
        raise TubesegError(f"size_px must be from 32 to 10000, not {size_px}")
    carina = rng.normal((0.24 if infant else 0.39, 0.5), (0.025, 0.015)) * GRID
    canvas = _Canvas(carina, rng.uniform(0.94, 1.06, 2) * (0.62 if infant else 1))
    density, lungs, base = _soft_tissue(canvas, rng)
    density += _bones(canvas, rng) - 0.11 * _airway(canvas, rng) + 0.07 * lungs * _vessels(canvas, rng)
    for cells, strength in ((10, 0.012), (48, 0.007), (150, 0.011)):
        mottle = cv2.resize(
            rng.standard_normal((cells, cells), np.float32), (GRID, GRID), interpolation=cv2.INTER_CUBIC
        )
        density += strength * mottle * (0.6 + lungs)
    pixels = cv2.resize(density, (size_px, size_px), interpolation=cv2.INTER_CUBIC)
    pixels += 0.009 * rng.standard_normal(pixels.shape, np.float32)
    pixels[0, 0] = 1.0  # as bright as metal, which keeps tissue below white
    spacing_mm = FIELD_MM / size_px * (0.52 if infant else 1)
    film = Radiograph(pixels, spacing_mm, source="phantom", age_years=0.0 if infant else None)

    def on_film(point_mm: ArrayLike) -> Point:
        return Point(*((carina + canvas.scale * point_mm + 0.5) * size_px / GRID - 0.5).tolist())

    landmarks_mm = {
        "right_dome": (base - 9, -76),
        "left_dome": (base - 7, 84),
        "hiatus": (base + 10, 22),
        "cavoatrial": (38, -30),
    }
    return film, on_film((0, 0)), {name: on_film(point) for name, point in landmarks_mm.items()}

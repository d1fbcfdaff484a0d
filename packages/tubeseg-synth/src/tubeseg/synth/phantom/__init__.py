"""Procedural frontal films, for demos, tests and backgrounds that need no data."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Point
from tubeseg.core.support.errors import TubesegError
from tubeseg.synth.phantom.adult import adult
from tubeseg.synth.phantom.canvas import GRID
from tubeseg.synth.phantom.newborn import newborn

MOTTLE = ((10, 0.012), (48, 0.007), (150, 0.011))  # cells across the picture, and their strength


def chest_phantom(rng: np.random.Generator, *, size_px: int = 512, infant: bool = False) -> tuple[Radiograph, Point]:
    """Return a square film of a drawn chest, with a spacing, and the position of its carina.

    It has lungs, heart, ribs, spine, trachea and bronchi. An `infant` is a newborn from chin to
    thighs, with a thymus, a liver, gas in the bowel and a pelvis.
    """
    film, carina, _ = labelled_phantom(rng, size_px=size_px, infant=infant)
    return film, carina


def labelled_phantom(
    rng: np.random.Generator, *, size_px: int = 512, infant: bool = False
) -> tuple[Radiograph, Point, dict[str, Point]]:
    """Return what `chest_phantom` does, and the domes, the hiatus and the cavoatrial junction."""
    if not 32 <= size_px <= 10_000:
        raise TubesegError(f"size_px must be from 32 to 10000, not {size_px}")
    body = newborn(rng) if infant else adult(rng)
    density = body.density.copy()
    for cells, strength in MOTTLE:
        coarse = rng.standard_normal((cells, cells), np.float32)
        density += strength * cv2.resize(coarse, (GRID, GRID), interpolation=cv2.INTER_CUBIC) * (0.6 + body.lungs)
    pixels = cv2.resize(density, (size_px, size_px), interpolation=cv2.INTER_CUBIC)
    pixels += 0.009 * rng.standard_normal(pixels.shape, np.float32)
    pixels[0, 0] = 1.0  # as bright as metal, which keeps tissue below white
    film = Radiograph(pixels, body.field_mm / size_px, source="phantom", age_years=0.0 if infant else None)

    def on_film(point_mm: ArrayLike) -> Point:
        on_grid = body.canvas.carina_px + body.canvas.scale * np.asarray(point_mm)
        return Point(*((on_grid + 0.5) * size_px / GRID - 0.5).tolist())

    return film, on_film((0, 0)), {name: on_film(point) for name, point in body.landmarks_mm.items()}

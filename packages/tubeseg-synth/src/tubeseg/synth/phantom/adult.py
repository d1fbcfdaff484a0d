"""An adult's chest."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array
from tubeseg.synth.phantom.canvas import GRID, Body, Canvas, airway, both_sides, symmetric, vessels

FIELD_MM = 380


def adult(rng: np.random.Generator) -> Body:
    """Lungs, heart, ribs, spine, trachea and bronchi."""
    carina_px = rng.normal((0.39, 0.5), (0.025, 0.015)) * GRID
    canvas = Canvas(carina_px, rng.uniform(0.94, 1.06, 2), field_mm=FIELD_MM)
    density, lungs, base = _soft_tissue(canvas, rng)
    density += _bones(canvas, rng) - 0.11 * airway(canvas, rng) + 0.07 * lungs * vessels(canvas, rng)
    landmarks_mm = {
        "right_dome": (base - 9, -76.0),
        "left_dome": (base - 7, 84.0),
        "hiatus": (base + 10, 22.0),
        "cavoatrial": (38.0, -30.0),
    }
    return Body(canvas, density, lungs, landmarks_mm, FIELD_MM)


def _soft_tissue(canvas: Canvas, rng: np.random.Generator) -> tuple[Array, Array, float]:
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
    body = canvas.regions([symmetric(half)], 7)
    base, wide = rng.uniform(128, 160), rng.uniform(138, 152)
    lung = [(-98, 28), (-112, 62), (-62, 112), (20, wide - 4), (base, wide + 4), (base + 42, wide + 2),
            (base + 5, wide - 22), (base - 18, 75), (base + 10, 18), (base - 30, 16), (0, 17), (-60, 18)]  # fmt: skip
    outlines = [side + rng.normal(0, 2.5, side.shape) for side in both_sides(lung)]
    apex = rng.uniform(85, 112)
    heart = [(-70, -20), (-62, 18), (-42, 48), (-8, 40), (8, 30), (45, 58), (base - 25, apex + 10),
             (base + 20, apex), (base + 30, -20), (base - 5, -52), (60, -52), (15, -30)]  # fmt: skip
    mediastinum = canvas.regions([np.array(heart) + rng.normal(0, 2, (12, 2))], 2.2)
    lungs = (0.45 * canvas.regions(outlines, 2) + 0.55 * canvas.regions(outlines, 11)) * (1 - 0.85 * mediastinum)
    abdomen = canvas.regions([[(base - 30, -170), (base - 60, 0), (base - 30, 170), (900, 200), (900, -200)]], 22)
    bubble = canvas.regions([np.array([(0, 45), (-6, 75), (8, 100), (34, 85), (30, 50)]) + np.array([base + 28, 0])], 5)
    return body * (0.5 + 0.12 * abdomen + 0.09 * mediastinum) - 0.37 * lungs - 0.1 * bubble, lungs, base


def _bones(canvas: Canvas, rng: np.random.Generator) -> Array:
    """The ribs, shoulders and spine."""
    pitch = rng.uniform(22, 25)
    behind: list[tuple[ArrayLike, float]] = []
    ahead: list[tuple[ArrayLike, float]] = []
    for rib in range(11):
        level, reach = -102 + rib * pitch, 150 - 88 * np.exp(-rib / 2.1)
        arc = [(level + 4, 16), (level - 10, reach * 0.5), (level + 8, reach), (level + 42, reach + 3)]
        behind += [(side + rng.normal(0, 1.2, (4, 2)), 9) for side in both_sides(arc)]
        front = [(level + 42, reach), (level + 68, reach * 0.8), (level + 76, reach * 0.45)]
        ahead += [(side, 10) for side in both_sides(front) if rib < 7]
    girdle = [(side, 13.0) for side in both_sides([(-62, 20), (-70, 60), (-98, 105), (-100, 160)])]
    girdle += [(side, 34.0) for side in both_sides([(-72, 182), (-20, 196), (60, 212)])]
    spine: list[ArrayLike] = [
        np.repeat([(top, -17), (top, 17), (top + pitch - 5, 17), (top + pitch - 5, -17)], 2, axis=0)
        for top in np.arange(-230, 440, pitch)
    ]
    ribs = canvas.bands(behind, 0.9)
    cortex = ribs - cv2.blur(ribs, (7, 7))
    column = 0.045 * canvas.regions(spine, 1.5) + 0.13 * canvas.bands([([(-300, 0), (480, 0)], 42)], 8)
    return 0.06 * ribs + 0.05 * cortex + 0.028 * canvas.bands(ahead, 2) + 0.08 * canvas.bands(girdle, 1.2) + column

"""A newborn from chin to thighs. Places are in `Anatomy`'s adult millimetres, about three to a real one."""

import cv2
import numpy as np

from tubeseg.core.devices.courses.paths import jitter
from tubeseg.core.geometry import Array
from tubeseg.synth.clutter.shapes import oval
from tubeseg.synth.phantom.canvas import GRID, Body, Canvas, airway, both_sides, symmetric, vessels

FIELD_MM = 800
SIZES = (0.25, 0.34)  # from a small premature baby to a large one at term


def newborn(rng: np.random.Generator) -> Body:
    """A bell-shaped chest with a thymus, a large belly, and bones that have only begun to ossify."""
    carina_px = rng.normal((0.23, 0.5), (0.012, 0.015)) * GRID
    canvas = Canvas(carina_px, rng.uniform(0.95, 1.05, 2), field_mm=FIELD_MM)
    dome = rng.uniform(105, 128)
    belly = rng.uniform(170, 205)
    lungs = _lungs(canvas, rng, dome)
    density = _flesh(canvas, rng, belly) + _bones(canvas, rng)
    density -= rng.uniform(0.2, 0.32) * lungs * (1 - 0.15 * vessels(canvas, rng))
    density -= 0.06 * airway(canvas, rng) + _gas(canvas, rng, dome, belly)
    landmarks_mm = {
        "right_dome": (dome, -78.0),
        "left_dome": (dome + 12, 92.0),
        "hiatus": (dome + 27, 26.0),
        "cavoatrial": (34.0, -32.0),
    }
    return Body(canvas, density, lungs, landmarks_mm, FIELD_MM * rng.uniform(*SIZES))


def _flesh(canvas: Canvas, rng: np.random.Generator, belly: float) -> Array:
    """The trunk, the chin and the limbs, each thickest in its middle."""
    neck_and_chest = [(-400, 70), (-140, 70), (-112, 85), (-95, 175), (-20, 158), (80, 168)]
    abdomen = [(190, belly), (300, belly + 12), (400, belly - 25), (480, 165), (560, 90), (575, 10)]
    trunk = symmetric(neck_and_chest + abdomen)
    chin = oval((-290, rng.normal(0, 25)), (165, 160))
    limbs = []
    for side in (-1, 1):
        arm = np.array([(-55, 160), (rng.uniform(-130, 110), 330), (rng.uniform(-200, 150), 470)])
        thigh = np.array([(480, 95), (600, rng.uniform(150, 260)), (760, rng.uniform(180, 380))])
        limbs += [(arm * (1, side), 92.0), (thigh * (1, side), 140.0)]
    shafts = [(path[0] + np.outer([0.12, 0.85], path[1] - path[0]) * 1.3, 17.0) for path, _ in limbs]
    skin = np.maximum(canvas.regions([trunk, chin], 3), canvas.bands(limbs, 3))
    bulk = 0.36 * canvas.regions([trunk, chin], 26) + 0.12 * canvas.bands(limbs, 18)
    liver = canvas.regions([oval((195, -55), (75, 125))], 24)
    return skin * (0.16 + bulk) + 0.06 * liver + 0.16 * canvas.bands(shafts, 2)


def _lungs(canvas: Canvas, rng: np.random.Generator, dome: float) -> Array:
    outer = [(-76, 26), (-86, 62), (-45, 112), (40, 142), (dome + 10, 154), (dome + 42, 154)]
    floor = [(dome + 8, 128), (dome - 10, 80), (dome + 14, 20), (dome - 20, 18), (0, 18)]
    right, left = both_sides(outer + floor)
    left[3:9, 0] += 12  # the liver holds the right dome higher
    outlines = [jitter(rng, right, 2), jitter(rng, left, 2)]
    thymus, apex = rng.uniform(38, 68), rng.uniform(95, 120)
    heart = [(-85, -20), (-85, 25), (-35, thymus), (25, thymus + 12), (dome - 25, apex), (dome + 28, apex)]
    heart += [(dome + 35, -20), (dome, -62), (50, -66), (5, -thymus), (-40, -thymus)]
    aerated = 0.55 * canvas.regions(outlines, 2) + 0.45 * canvas.regions(outlines, 12)
    return aerated * (1 - 0.85 * canvas.regions([jitter(rng, heart, 2)], 3))


def _gas(canvas: Canvas, rng: np.random.Generator, dome: float, belly: float) -> Array:
    """The stomach's bubble, and a mosaic of bowel loops below the liver."""
    stomach = oval((dome + 72, 88), rng.uniform((25, 28), (45, 48)), angle=rng.uniform(0, np.pi))
    gas = 0.13 * canvas.regions([stomach], 4)
    for _ in range(3):  # loops lie over each other
        loops = []
        for _ in range(rng.integers(6, 22)):
            down, left = rng.uniform(230, 450), rng.uniform(-1, 1)
            down += 45 * (left < 0 and down < 290)
            reach = (belly - 48) * np.interp(down, (350, 450), (1, 0.55))
            outline = oval(
                (down, left * reach), (rng.uniform(18, 42), rng.uniform(12, 21)), angle=rng.uniform(0, np.pi)
            )
            loops.append(jitter(rng, outline[::3], 2.5))
        gas += 0.06 * canvas.regions(loops, 2.5)
    return gas


def _bones(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Level ribs, the three centres of each vertebra, and the separate bones of the pelvis."""
    pitches = np.interp(np.arange(27), (0, 6, 16, 21, 26), (17, 21, 28, 35, 24))
    levels = -190 + np.cumsum(pitches)
    bodies, pedicles, ribs = [], [], []
    for level, pitch in zip(levels, pitches, strict=True):
        half_width = np.interp(level, (-150, 340, 520), (13, 22, 10))
        bodies.append(oval((level, 0), (0.33 * pitch, half_width), squareness=0.5))
        pedicles += both_sides(oval((level - 3, half_width + 6), (0.26 * pitch, 5)))
    for number, level in enumerate(levels[5:17]):
        reach = np.interp(number, (0, 2, 6, 9, 11), (66, 112, 150, 160, 120))
        arc = [(level, 24), (level - 9, 0.55 * reach), (level + number, reach), (level + 18 + 2 * number, reach + 2)]
        ribs += [(jitter(rng, side, 1), 8.0) for side in both_sides(arc)]
    collarbones = [(side, 9.0) for side in both_sides([(-62, 22), (-72, 65), (-100, 100), (-98, 140)])]
    ilium = [(425, 42), (392, 70), (400, 122), (445, 122), (462, 98), (488, 94), (486, 56), (455, 52)]
    pelvis = [*both_sides(ilium), *both_sides(oval((530, 50), (22, 10), angle=-0.3))]
    rib_layer = canvas.bands([*ribs, *collarbones], 1)
    cortex = rib_layer - cv2.blur(rib_layer, (5, 5))
    spine = 0.11 * canvas.regions(bodies, 1.5) + 0.1 * canvas.regions(pedicles, 1.5)
    return 0.065 * rib_layer + 0.04 * cortex + spine + 0.11 * canvas.regions(pelvis, 2)

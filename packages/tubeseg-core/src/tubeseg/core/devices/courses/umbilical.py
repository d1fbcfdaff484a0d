"""A newborn's umbilical lines."""

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course
from tubeseg.core.devices.courses.choices import choose, choose_side
from tubeseg.core.devices.courses.paths import cut, jitter, length, through
from tubeseg.core.geometry import Array

UVC_ROUTES = {"diaphragm": 0.42, "liver": 0.2, "portal": 0.18, "heart": 0.2}
UAC_ROUTES = {"high": 0.75, "low": 0.25}
DOMES_TO_NAVEL_MM = 255
MIDLINE_TO_HIATUS_MM = 26


def uvc(rng: np.random.Generator, anatomy: Anatomy, *, route: str | None = None) -> Course:
    """Up from the cord and through the liver to the ``diaphragm``.

    Other routes stop in the ``liver``, turn into a ``portal`` vein, or run on into the ``heart``.
    """
    cord = navel(rng, anatomy)
    shows_belly = anatomy.on_film([(cord[0] - 100, cord[1])])[0]
    route = choose(rng, "route", route, UVC_ROUTES if shows_belly else {**UVC_ROUTES, "liver": 0, "portal": 0})
    midline = cord[1]
    diaphragm = np.array([anatomy.landmark_mm("right_dome")[0], midline + rng.normal(-17, 7)])
    # The vein lies in the front wall, so a slight turn of the body swings it far to one side.
    swing = rng.normal(-16, 17)
    entry = cord + np.array([0, 0.6 * swing])
    liver_down = diaphragm[0] + rng.uniform(0.28, 0.4) * (cord[0] - diaphragm[0])
    vein = jitter(rng, [((cord[0] + liver_down) / 2, midline + swing), (liver_down, midline - 14 + swing / 2)], 3)

    if route == "portal":
        side = choose_side(rng, None, left_share=0.3)
        onward = vein[-1] + jitter(rng, [(-24, 18), (-22, 55), (-8, 95)], 4) * (1, side)
        spare_mm = rng.uniform(0, 60)
    elif route == "heart":  # into the right atrium, and often through the foramen ovale
        onward = diaphragm + np.array([(0, 0), (-45, rng.uniform(0, 12)), (-95, rng.uniform(0, 55))])
        spare_mm = rng.uniform(0, 60)
    else:
        onward = diaphragm + np.array([(0, 0), (-25, 3)])
        spare_mm = rng.uniform(0, 45) if route == "diaphragm" else rng.uniform(55, 150)
    return _from_outside(rng, entry, np.vstack([vein, onward]), spare_mm)


def uac(rng: np.random.Generator, anatomy: Anatomy, *, route: str | None = None) -> Course:
    """Down from the cord into the pelvis, then up the aorta: ``high`` into the chest, or ``low`` in the abdomen."""
    cord = navel(rng, anatomy)
    route = choose(rng, "route", route, UAC_ROUTES if anatomy.on_film([cord])[0] else {**UAC_ROUTES, "low": 0})
    side = choose_side(rng, None, left_share=0.5)
    depth, width = rng.uniform(65, 115), rng.uniform(22, 48)
    turn = rng.uniform(5, 12)
    dip = [(0.55 * depth, 0.35 * width - turn), (depth, width - turn), (depth - 6, width + turn / 2), (40, 0.6 * width)]
    pelvis = cord + jitter(rng, dip, 2) * (1, side)
    left = cord[1] + rng.normal(10, 5)
    hiatus = anatomy.landmark_mm("hiatus")[0]
    aorta = jitter(
        rng, [(cord[0] - 35, left - 4), ((cord[0] + hiatus) / 2, left), (hiatus, left + 3), (0, left + 6)], 2
    )
    tip = rng.uniform(5, hiatus) if route == "high" else cord[0] - rng.uniform(35, 110)
    return _from_outside(rng, jitter(rng, cord, (0, 10)), np.vstack([pelvis, aorta]), tip)


def navel(rng: np.random.Generator, anatomy: Anatomy) -> Array:
    """The umbilicus, over the lower lumbar spine. It varies little, so that two lines share a cord."""
    domes = (anatomy.landmark_mm("right_dome") + anatomy.landmark_mm("left_dome")) / 2
    midline = (domes[1] - 8 + anatomy.landmark_mm("hiatus")[1] - MIDLINE_TO_HIATUS_MM) / 2
    return jitter(rng, (domes[0] + DOMES_TO_NAVEL_MM, midline), (16, 4))


def _from_outside(rng: np.random.Generator, entry: Array, inside: Array, spare_mm: float) -> Course:
    """The line that lies on the belly, enters the cord, and stops `spare_mm` before the last of `inside`."""
    heading = rng.normal(0, 0.95)  # from straight down
    bend = rng.normal(0, 0.3)
    steps = [(40.0, heading), (55, heading + bend), (70, heading + 2 * bend)]
    if rng.random() < 0.45:  # a coil, taped to the skin
        step_mm, turn = rng.uniform(26, 48), rng.choice([-1, 1]) * np.pi / 3
        steps += [
            (step_mm * rng.uniform(0.8, 1.2), heading + n * turn) for n in range(1, 6 * int(rng.integers(1, 3)) + 1)
        ]
    steps += [(130, heading + rng.normal(0, 0.5)), (260, heading + rng.normal(0, 0.5))]
    outside = entry + np.cumsum([(size * np.cos(angle), size * np.sin(angle)) for size, angle in steps], axis=0)
    waypoints = np.vstack([outside[::-1], entry, inside])
    path = through(waypoints)
    # A trace starts at the free end of the stump, some way from the navel.
    navel_index = round(length(waypoints[: len(outside) + 1]) / length(waypoints) * (len(path) - 1))
    outside_mm = length(path[: navel_index + 1]) - rng.uniform(10, 50)
    return Course(cut(path, length(path) - spare_mm), outside_mm=outside_mm, fitting="cord")

"""Gastric tubes, well placed and misplaced."""

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import WEIGHTED_TIP_MM, Course, Markings
from tubeseg.core.devices.courses.airway import bronchus, neck
from tubeseg.core.devices.courses.choices import LEFT, choose, choose_side
from tubeseg.core.devices.courses.paths import cut, cut_at_level, distance_to, jitter, length, stiffened, through
from tubeseg.core.geometry import Array, arc_lengths
from tubeseg.core.support.errors import UsageError

POSITIONS = {"good": 0.52, "tip_not_seen": 0.08, "too_short": 0.17, "coiled": 0.09, "airway": 0.14}
ROUTES = {"stomach": "good", "short": "too_short", "coiled": "coiled", "lung": "airway"}

# Lengths past the hiatus, which keep clear of the 50 mm that separates the two verdicts.
LONGEST_SHORT_MM, SHORTEST_GOOD_MM = 42, 62
EDGE_MM = 4  # the stripe may lie this far from the path, and so off the film

# Waypoints from the hiatus.
STOMACH_PATHS = (
    [(32, 30), (72, 48), (112, 30), (122, -20), (104, -58), (135, -78)],  # the greater curve, to the duodenum
    [(30, 24), (68, 34), (110, 30), (150, 10)],  # straight down
    [(24, 32), (44, 70), (62, 104)],  # to the flank
    [(27, 32), (32, 72), (8, 98), (-12, 78)],  # up into the fundus
    [(36, 30), (62, 66), (42, 104), (6, 92), (4, 56), (40, 44), (80, 56)],  # a loop
    [(14, 36), (10, 76), (40, 102), (80, 78), (104, 30)],  # round the fundus and down
    [(28, 28), (68, 56), (104, 76), (66, 74), (24, 66)],  # folded back on itself, low in the stomach
    [(30, 30), (50, 64), (16, 96), (56, 76), (94, 44)],  # folded in the fundus
)


def gastric(
    rng: np.random.Generator,
    anatomy: Anatomy,
    *,
    position: str | None = None,
    route: str | None = None,
    side: str | None = None,
) -> Course:
    """Down the oesophagus, to a `position`: ``good``, ``tip_not_seen``, ``too_short``, ``coiled`` or ``airway``.

    `route` names the same choice by where the tube goes. `side` is the lung that an airway tube enters.
    """
    if route is not None:
        if position is not None:
            raise UsageError("give a gastric tube a route or a position, not both")
        position = ROUTES[choose(rng, "route", route, dict.fromkeys(ROUTES, 1))]
    must_show_tip = position == "good"
    position = choose(rng, "position", position, POSITIONS)
    lung = choose_side(rng, side, left_share=0.33)

    if position == "airway":
        path = _into_lung(rng, anatomy, lung)
    elif position == "coiled":
        path = _doubled_back(rng, anatomy)
    elif position == "too_short":
        path = _stopping_short(rng, anatomy)
    else:
        path = _into_stomach(rng, anatomy, must_show_tip=must_show_tip)

    markings = Markings()
    if position == "tip_not_seen":
        markings = Markings(fading=((10 * anatomy.size, 0), (55 * anatomy.size, 1)))
    elif rng.random() < 0.12:  # a row of small side holes
        markings = Markings(gaps_mm=tuple((place, place + 3) for place in np.arange(1, 4) * 16 * anatomy.size))
    label = _position_as_seen(anatomy, path, position)
    if rng.random() < 0.22 and not anatomy.is_infant and position != "tip_not_seen":
        return Course(path, tip="weighted", markings=_feeding_tip(rng), position=label)
    side_holes = (rng.uniform(45, 95) * anatomy.size,) if rng.random() < 0.7 else ()
    return Course(path, side_holes_mm=side_holes, markings=markings, position=label)


def _feeding_tip(rng: np.random.Generator) -> Markings:
    """On most feeding tubes the outlet is clear plastic, which leaves a gap above the weight."""
    width_mm = rng.uniform(2, 3.6)
    if rng.random() < 0.25:
        return Markings(weight_width_mm=width_mm)
    gap_mm, share = rng.uniform(5, 16), rng.uniform(0, 0.3)
    places = WEIGHTED_TIP_MM + np.array([0, 1, gap_mm, gap_mm + 1])
    return Markings(fading=tuple(zip(places, (1, share, share, 1), strict=True)), weight_width_mm=width_mm)


def oesophagus(rng: np.random.Generator, anatomy: Anatomy) -> Array:
    """Waypoints from the mouth to the hiatus, which is the last."""
    hiatus = jitter(rng, anatomy.landmark_mm("hiatus"), (0, 4))
    left = rng.normal(6, 8) + 0.15 * (hiatus[1] - 26)
    lower = (0.58 * hiatus[0], left + rng.uniform(-0.25, 0.3) * (hiatus[1] - left))
    chest = jitter(rng, [(-75, left + 2), (0, left), lower], (0, 3))
    return np.vstack([neck(rng, left + 2), chest, hiatus])


def _whole_path(rng: np.random.Generator, anatomy: Anatomy) -> tuple[Array, float]:
    """A path to the far end of the stomach, and how far along it the hiatus is."""
    upper = oesophagus(rng, anatomy)
    shape = STOMACH_PATHS[rng.integers(len(STOMACH_PATHS))]
    stomach = upper[-1] + jitter(rng, shape, 4) * rng.uniform(0.85, 1.2, 2)
    dome = anatomy.landmark_mm("left_dome")
    ceiling = dome[0] + 14 + 0.002 * (stomach[:, 1] - dome[1]) ** 2
    stomach[:, 0] += max((ceiling - stomach[:, 0]).max(), 0)
    path = stiffened(through(upper, stomach), passes=int(rng.integers(2, 10)))
    return path, distance_to(path, upper[-1])


def _into_stomach(rng: np.random.Generator, anatomy: Anatomy, *, must_show_tip: bool) -> Array:
    for _ in range(40 if must_show_tip else 2):
        path, to_hiatus = _whole_path(rng, anatomy)
        shortest = to_hiatus + SHORTEST_GOOD_MM
        path = cut(path, rng.uniform(shortest, length(path)))
        off_film = ~anatomy.on_film(path, margin_mm=EDGE_MM) & (arc_lengths(path) > to_hiatus)
        if not off_film.any():
            return path
    # It leaves the film, and stays out.
    last = max(int(off_film.argmax()), 1)
    return np.vstack([path[: last + 1], path[last] + 5 * (path[last] - path[last - 1]) + (15, 0)])


def _stopping_short(rng: np.random.Generator, anatomy: Anatomy) -> Array:
    path, to_hiatus = _whole_path(rng, anatomy)
    past_hiatus = rng.uniform(-25, LONGEST_SHORT_MM) if rng.random() < 0.45 else rng.uniform(-160, -25)
    return cut(path, to_hiatus + past_hiatus)


def _doubled_back(rng: np.random.Generator, anatomy: Anatomy) -> Array:
    waypoints = oesophagus(rng, anatomy)
    down = cut_at_level(through(waypoints), rng.uniform(-45, waypoints[-1, 0] - 28))
    width = rng.uniform(9, 20) * rng.choice([-1, 1])
    angles = np.linspace(0, np.pi, 7)[1:-1]
    turn = down[-1] + np.stack([abs(width) * 0.7 * np.sin(angles), width / 2 * (1 - np.cos(angles))], axis=1)
    up = down[::-1][: rng.integers(7, 19)].copy()
    up[:, 1] += width * np.linspace(1, rng.uniform(-0.5, 0.7), len(up))
    return np.vstack([down, turn, up])


def _into_lung(rng: np.random.Generator, anatomy: Anatomy, side: int) -> Array:
    """Down the trachea and a bronchus into the lower lobe, which reaches behind the dome."""
    dome = anatomy.landmark_mm("left_dome" if side == LEFT else "right_dome")
    left = rng.normal(0, 2)
    airway = bronchus(rng, side)
    base = (max(dome[0] + rng.uniform(-10, 30), 90), airway[-1, 1] + side * rng.uniform(6, 48))
    path = through(neck(rng, left), [(-90, left), (-50, left)], airway, base)
    return cut(path, rng.uniform(distance_to(path, airway[2]) + 5, length(path) + 25))


def _position_as_seen(anatomy: Anatomy, path: Array, position: str) -> str | None:
    """The verdict that the part on the film deserves. Children get none."""
    if anatomy.is_infant:
        return None
    if anatomy.on_film(path[-1:])[0] and position != "tip_not_seen":
        return position
    if position in ("airway", "coiled"):
        return position
    passes_hiatus = position != "too_short" and anatomy.on_film([anatomy.landmark_mm("hiatus")])[0]
    return "tip_not_seen" if passes_hiatus else "indeterminate"

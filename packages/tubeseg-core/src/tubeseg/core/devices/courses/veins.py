"""Venous lines, well placed and misplaced."""

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course, Fitting, Markings
from tubeseg.core.devices.courses.choices import LEFT, RIGHT, choose, choose_side
from tubeseg.core.devices.courses.paths import cut, cut_at_level, distance_to_level, jitter, length, through
from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import UsageError

POSITIONS = {"good": 0.48, "too_deep": 0.15, "too_short": 0.13, "wrong_vessel": 0.14, "pulmonary_artery": 0.1}
ROUTES = {"neck": 0.36, "collarbone": 0.17, "arm": 0.35, "port": 0.11, "groin": 0.01}
INFANT_ROUTES = {"neck": 0.2, "collarbone": 0.15, "arm": 0.45, "port": 0.0, "groin": 0.2}
WRONG_VESSELS = {"jugular": 0.4, "opposite": 0.35, "artery": 0.25}

# Levels that keep a few millimetres clear of the limits between the verdicts.
LOWEST_SHORT_MM, HIGHEST_GOOD_MM = -38, -22  # below the carina
LOWEST_GOOD_MM, HIGHEST_DEEP_MM = 14, 27  # below the cavoatrial junction


def venous(
    rng: np.random.Generator,
    anatomy: Anatomy,
    *,
    position: str | None = None,
    route: str | None = None,
    side: str | None = None,
    vessel: str | None = None,
) -> Course:
    """By a `route` on one `side` to a `position`.

    The route is from the ``neck``, ``collarbone``, ``arm`` or ``groin``, or from a ``port``. The position
    is ``good``, ``too_deep``, ``too_short``, ``pulmonary_artery`` or ``wrong_vessel``. That wrong `vessel`
    is the ``jugular`` vein, the ``opposite`` side's veins, or an ``artery``.
    """
    if vessel is not None and position not in (None, "wrong_vessel"):
        raise UsageError(f"vessel goes with the position wrong_vessel, not {position!r}")
    if vessel == "jugular" and route == "neck":
        raise UsageError("a line from the neck cannot turn up the jugular vein; choose another route")
    position = "wrong_vessel" if vessel else position
    routes = dict(INFANT_ROUTES if anatomy.is_infant else ROUTES)
    if position is not None:
        routes["groin"] = 0
    if vessel == "jugular":
        routes["neck"] = routes["port"] = 0
    route = choose(rng, "route", route, routes)
    towards = choose_side(rng, side, left_share=0.25 if route == "neck" else 0.45)
    if route == "groin":
        if position is not None:
            raise UsageError("a line from the groin takes no position")
        return Course(_from_groin(rng, anatomy, towards), position=None if anatomy.is_infant else "indeterminate")

    position = choose(rng, "position", position, POSITIONS)
    inlet = rng.normal(-76, 10)  # the level at which the subclavian vein arches over the first rib
    entry = _entry(rng, anatomy, route, inlet) * (1, towards)
    if position == "wrong_vessel":
        vessels = {**WRONG_VESSELS, "jugular": 0} if route in ("neck", "port") else WRONG_VESSELS
        path = _wrong_vessel(rng, entry, inlet, towards, choose(rng, "vessel", vessel, vessels))
    else:
        path = _towards_heart(rng, anatomy, np.vstack([entry, _to_cava(rng, anatomy, inlet, towards)]), position)

    label = position if position == "wrong_vessel" or anatomy.on_film(path[-1:])[0] else "indeterminate"
    fittings: dict[str, Fitting] = {"neck": "hub", "collarbone": "hub", "port": "port"}
    return Course(
        path, markings=_markings(rng), position=None if anatomy.is_infant else label, fitting=fittings.get(route)
    )


def cava_from_shoulder(rng: np.random.Generator, anatomy: Anatomy, side: int) -> Array:
    """Waypoints from under the collarbone on one `side` to the cavoatrial junction."""
    inlet = rng.normal(-72, 8)
    return np.vstack([_entry(rng, anatomy, "collarbone", inlet) * (1, side), _to_cava(rng, anatomy, inlet, side)])


def _markings(rng: np.random.Generator) -> Markings:
    """The heart's motion and the lumens that end early make many tips faint."""
    if rng.random() < 0.6:
        return Markings()
    return Markings(fading=((0, rng.uniform(0.45, 0.8)), (rng.uniform(20, 90), 1)))


def _entry(rng: np.random.Generator, anatomy: Anatomy, route: str, inlet: float) -> Array:
    """Waypoints on the patient's left, as far as the start of the brachiocephalic vein."""
    if route == "neck":
        top, outwards = rng.uniform(-175, -115), rng.uniform(0, 1) ** 2
        return jitter(rng, [(top, 34 + 55 * outwards), (inlet - 14, 33 + 8 * outwards)], (0, 3))
    if route == "port" and rng.random() < 0.6:  # tunnelled over the collarbone into the jugular vein
        port = (rng.uniform(-45, 25), rng.uniform(75, 120))
        return np.vstack([port, jitter(rng, [(inlet - 6, 70), (inlet - 30, 48), (inlet - 12, 33)], 3)])
    chest_width = anatomy.landmark_mm("left_dome")[1] - anatomy.landmark_mm("right_dome")[1]
    shoulder = np.array([1, np.clip(chest_width / 170, 0.85, 1.12)])
    arch = (inlet, 68)
    if route == "port":
        return jitter(rng, [(rng.uniform(-25, 20), 118), (inlet + 18, 108), arch], 4) * shoulder
    if route == "collarbone":
        return jitter(rng, [(inlet + rng.uniform(-8, 32), rng.uniform(105, 150)), arch], 3) * shoulder
    raised = rng.uniform(0, 1) ** 2
    arm = [(270 - 230 * raised, 235 + 130 * raised), (inlet + 115 - 65 * raised, 188 + 15 * raised)]
    return jitter(rng, [*arm, (inlet + 32 - 12 * raised, 128), arch], 4) * shoulder


def _to_cava(rng: np.random.Generator, anatomy: Anatomy, inlet: float, side: int) -> Array:
    """Waypoints along a brachiocephalic vein and the superior vena cava, to the cavoatrial junction."""
    junction = anatomy.landmark_mm("cavoatrial")
    junction = np.array([max(junction[0], 12), junction[1] + rng.normal(3, 4)])
    cava = 0.7 * junction[1] - 5
    if side == RIGHT:
        veins = [(inlet + 22, cava - 9), (-20, cava)]
    else:
        veins = [(inlet + 16, 27), (inlet / 2 - 2, 2), (-12, cava + 5)]
    return np.vstack([jitter(rng, veins, 1.5), junction])


def _towards_heart(rng: np.random.Generator, anatomy: Anatomy, waypoints: Array, position: str) -> Array:
    if position == "pulmonary_artery":
        path = through(waypoints, _through_heart(rng, anatomy, waypoints[-1]))
        return cut(path, length(path) - rng.uniform(0, 45))
    path = through(waypoints, waypoints[-1] + (110, rng.normal(10, 10)))
    junction = anatomy.landmark_mm("cavoatrial")[0]
    if position == "too_deep":
        return cut_at_level(path, junction + HIGHEST_DEEP_MM + rng.uniform(0, 50))
    if position == "good":
        return cut_at_level(path, rng.uniform(HIGHEST_GOOD_MM, max(junction + LOWEST_GOOD_MM, HIGHEST_GOOD_MM)))
    to_cava = distance_to_level(path, LOWEST_SHORT_MM)
    return cut(path, to_cava - rng.uniform(0, 1) ** 2 * min(to_cava / 2, 150))


def _through_heart(rng: np.random.Generator, anatomy: Anatomy, junction: Array) -> Array:
    """Waypoints round the right atrium and ventricle, up the outflow tract and into a pulmonary artery."""
    floor = max(anatomy.landmark_mm("hiatus")[0] - rng.uniform(10, 35), junction[0] + 48)
    apex = rng.uniform(32, 68)
    loop = [(floor - 22, junction[1] + 6), (floor, (junction[1] + apex) / 2), (floor - 28, apex), (28, apex * 0.8)]
    right_artery, left_artery = [(6, 14), (12, -18), (28, -50)], [(2, apex * 0.7), (-2, apex + 8), (24, apex + 24)]
    return jitter(rng, loop + (right_artery if rng.random() < 0.8 else left_artery), 3)


def _wrong_vessel(rng: np.random.Generator, entry: Array, inlet: float, side: int, vessel: str) -> Array:
    if vessel == "jugular":
        onward = np.array([(inlet - 8, 44), (inlet - 38, 33), (inlet - 110, 36)]) * (1, side)
        spare_mm = 68
    elif vessel == "opposite":
        across = [(inlet + 22, 27), (inlet + 38, 0), (inlet + 22, -30), (inlet + 4, -68), (inlet + 24, -120)]
        onward = np.array(across) * (1, side)
        spare_mm = 72
    elif side == LEFT:  # the subclavian or carotid artery, to the descending aorta
        onward = np.array([(inlet + 22, 28), (-20, 25), (60, 24)])
        spare_mm = 70
    else:  # the brachiocephalic artery, across the midline to the arch
        onward = np.array([(inlet + 14, -20), (-42, 4), (-20, 22), (45, 26)])
        spare_mm = 60
    path = through(entry, jitter(rng, onward, 2))
    return cut(path, length(path) - rng.uniform(0, spare_mm))


def _from_groin(rng: np.random.Generator, anatomy: Anatomy, side: int) -> Array:
    """Up an iliac vein and the inferior vena cava, which lies just right of the spine."""
    iliac = [(640, 95 * side), (520, 62 * side), (430, 22 * side - 10)]
    path = through(jitter(rng, [*iliac, (350, -20), (240, -22), (80, -24)], 3))
    return cut(path, length(path) - rng.uniform(0, 190 if anatomy.is_infant else 60))

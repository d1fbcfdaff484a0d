"""Routes of the built-in devices, in (down, left) millimetres from an adult's carina.

The ranges follow the centrelines traced on the training films, widened to the misplacements
that those films lack. Umbilical routes follow textbook anatomy.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy, Course
from tubeseg.core.geometry import Array
from tubeseg.core.support.errors import TubesegError

GASTRIC_ROUTES = {"stomach": 0.68, "short": 0.14, "coiled": 0.1, "lung": 0.08}
VENOUS_ROUTES = {"neck": 0.34, "collarbone": 0.28, "arm": 0.38}


def _route(rng: np.random.Generator, shares: dict[str, float], wanted: str | None) -> str:
    if wanted is not None and wanted not in shares:
        raise TubesegError(f"route must be one of {', '.join(shares)}, not {wanted!r}")
    return wanted or str(rng.choice(list(shares), p=list(shares.values())))


def _wander(rng: np.random.Generator, points: Sequence[tuple[float, float]], sd_mm: float) -> Array:
    return np.array(points, dtype=float) + rng.normal(0, sd_mm, (len(points), 2))


def _neck(rng: np.random.Generator, left: float) -> list[tuple[float, float]]:
    """From the mouth to the thoracic inlet, with the head turned a little."""
    turn = rng.normal(0, 14)
    return [(-330, left + 3.5 * turn), (-215, left + 1.3 * turn), (-150, left + 0.3 * turn)]


def _stop_at(points: Array, down: float) -> Array:
    """Cut a descending route at a level."""
    tip = (down, np.interp(down, points[:, 0], points[:, 1]))
    return np.vstack([points[points[:, 0] < down - 4], tip])


def ett(
    rng: np.random.Generator, anatomy: Anatomy, *, distance_mm: float | None = None, side: str | None = None
) -> Course:
    """Down the trachea to `distance_mm` above the carina; if negative, into the bronchus on `side`."""
    if side not in (None, "left", "right"):
        raise TubesegError(f"side must be left or right, not {side!r}")
    down = rng.uniform(-100, 35) if distance_mm is None else -distance_mm / anatomy.size
    goes_left = side == "left" if side else rng.random() < 0.2
    slope = rng.uniform(0.5, 0.9) if goes_left else -rng.uniform(0.15, 0.55)
    left = rng.normal(0, 2)
    lean = np.sign(slope) * rng.uniform(1, 5) * (down > -10)
    trachea = [(-100, left + rng.normal(0, 2)), (-55, left), (-18, left / 2 + lean / 2), (0, lean * 1.4)]
    return Course(_stop_at(np.array([*_neck(rng, left), *trachea, (90, lean + 90 * slope)]), down), tip="bevel")


def tracheostomy(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """In through the neck, seen nearly end on, then a short way down the trachea."""
    stoma, left = rng.uniform(-125, -80), rng.normal(0, 3)
    hook, drop = rng.normal(0, 14), rng.uniform(-8, 22)
    tip = min(stoma + rng.uniform(35, 70), -18)
    shaft = [((stoma + tip) / 2, left), (tip, left + rng.normal(0, 3))]
    if rng.random() < 0.5:
        return Course([(stoma, left + hook / 2), *shaft], end_on=True)
    entry = [(stoma + drop, left + hook), (stoma - 8, left + 0.7 * hook), (stoma - 2, left + 0.1 * hook)]
    return Course([*entry, *shaft], end_on=abs(hook) < 8)


def gastric(rng: np.random.Generator, anatomy: Anatomy, *, route: str | None = None) -> Course:
    """Down the oesophagus to the ``stomach``; or stopping ``short``, ``coiled``, or in a ``lung``."""
    route, left = _route(rng, GASTRIC_ROUTES, route), rng.normal(6, 6)
    upper = np.vstack([_neck(rng, left), _wander(rng, [(-90, left), (-30, left)], 3)])
    drift, hiatus = rng.normal(8, 9), rng.normal(135, 18)
    oesophagus = np.vstack([upper, _wander(rng, [(25, (left + drift) / 2), (hiatus - 45, drift)], 3)])
    if route == "short":
        points = _stop_at(np.vstack([oesophagus, (hiatus + 40, drift + 15)]), rng.uniform(-10, hiatus))
    elif route == "lung":
        side = -1 if rng.random() < 0.7 else 1
        points = np.vstack([upper, (0, 2 * side), _wander(rng, [(35, 28 * side), (90, 55 * side)], 9)])
    elif route == "coiled" and rng.random() < 0.4:
        back = rng.uniform(9, 16)
        turn = [(hiatus, drift), (hiatus, drift + back), (rng.uniform(-40, 60), drift + back / 2)]
        points = np.vstack([oesophagus, turn])
    else:
        stomach = [(0, 8), (40, 42), (70, 85), (125, 70), (135, 5)][: rng.integers(2, 6)]
        if route == "coiled":
            stomach = [(0, 8), (50, 45), (65, 110), (5, 125), (-8, 70), (45, 55), (80, 80)][: rng.integers(5, 8)]
        points = np.vstack([oesophagus, _wander(rng, stomach, 8) + np.array([hiatus, drift])])
    if rng.random() < 0.22 and not anatomy.is_infant:
        return Course(points, tip="weighted")
    return Course(points, side_holes_mm=(rng.uniform(55, 95) * anatomy.size,))


def venous(rng: np.random.Generator, anatomy: Anatomy, *, route: str | None = None) -> Course:
    """From the ``neck``, ``collarbone`` or ``arm`` on either side to the superior vena cava."""
    route, side = _route(rng, VENOUS_ROUTES, route), -1 if rng.random() < 0.62 else 1
    cava, arch = rng.normal(-25, 7), rng.normal(-80, 11)
    if route == "neck":
        top = rng.uniform(-190, -120)
        entry = _wander(rng, [(top, side * rng.uniform(35, 75)), (arch - 22, side * 34)], 5)
    else:
        entry = _wander(rng, [(arch + 22, side * 125), (arch - 8, side * 70)], 7)
        if route == "arm":
            entry = np.vstack([_wander(rng, [(230, side * 235), (60, side * 200), (-10, side * 165)], 14), entry])
    from_right, from_left = [(arch + 12, cava - 4), (-35, cava + 2)], [(arch + 14, 32.0), (-42, 6.0), (-22, cava + 4)]
    join = from_right if side < 0 else from_left
    descent = np.array([(-21, cava), (15, cava - 2), (130, cava + rng.normal(4, 8))])
    tip = float(np.clip(rng.normal(32, 28), -14, 110))
    return Course(np.vstack([entry, _wander(rng, join, 3), _stop_at(descent, tip)]))


def _umbilicus(rng: np.random.Generator) -> list[tuple[float, float]]:
    """From outside the baby to the cord."""
    down, left = rng.normal(370, 25), rng.normal(0, 12)
    return [(down + rng.normal(40, 50), left + rng.normal(0, 70)), (down, left)]


def uvc(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """Straight up from the cord, through the liver, to the right of the spine at the diaphragm."""
    right = rng.normal(-22, 8)
    liver = _wander(rng, [(290, right / 3), (225, right * 1.3), (175, right)], 6)
    return Course(np.vstack([_umbilicus(rng), liver, (rng.uniform(45, 150), right + rng.normal(5, 7))]))


def uac(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """Down from the cord into the pelvis, then up the aorta to the left of the spine."""
    side, left = rng.choice([-1, 1]), rng.normal(13, 5)
    dip = _wander(rng, [(440, side * 18), (490, side * 42), (430, side * 40), (350, left)], 6)
    aorta = _wander(rng, [(250, left), (160, left)], 3)
    return Course(np.vstack([_umbilicus(rng), dip, aorta, (rng.uniform(10, 125), left + rng.normal(3, 4))]))


def catheter(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """In from the flank to anywhere in that half of the chest."""
    side = rng.choice([-1, 1])
    return Course(_wander(rng, [(200, side * 220), (120, side * 130), (40, side * 85), (-30, side * 60)], 28))

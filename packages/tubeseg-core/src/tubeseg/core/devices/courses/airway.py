"""Endotracheal and tracheostomy tubes."""

from dataclasses import replace

import numpy as np

from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.course import Course, Markings
from tubeseg.core.devices.courses.choices import LEFT, check_number, choose, choose_flag, choose_side
from tubeseg.core.devices.courses.paths import cut_at_level, jitter, through
from tubeseg.core.geometry import Array

TUBES = {"plain": 0.9, "reinforced": 0.07, "double_lumen": 0.03}
HIGHEST_TIP_MM = 140
WHOLE_TUBE_MM = 1000


def neck(rng: np.random.Generator, left: float, *, turn_sd_mm: float = 13) -> Array:
    """Waypoints from the mouth to the larynx, with the head turned a little."""
    turn = rng.normal(0, turn_sd_mm)
    return np.array([(-330, left + 4 * turn), (-215, left + 1.8 * turn), (-150, left + 0.55 * turn)])


def bronchus(rng: np.random.Generator, side: int) -> Array:
    """Waypoints from the end of the trachea down one main bronchus, to that of the lower lobe."""
    spread = rng.uniform(0.75, 1.2)
    points = [(-16, 2), (8, 15), (30, 38), (58, 54)] if side == LEFT else [(-16, -2), (10, -11), (38, -26), (64, -38)]
    return jitter(rng, points, 1.2) * (1, spread)


def ett(
    rng: np.random.Generator,
    anatomy: Anatomy,
    *,
    distance_mm: float | None = None,
    side: str | None = None,
    tube: str | None = None,
    stub: bool | None = None,
    fading: bool | None = None,
) -> Course:
    """Down the trachea to `distance_mm` above the carina; if negative, into the bronchus on `side`.

    The `tube` is ``plain``, ``reinforced`` with wire, or ``double_lumen``. With a `stub`, the side
    hole cuts the stripe just above the tip. A `fading` tube grows faint towards its tip.
    """
    tube = choose(rng, "tube", "plain" if tube is None and (stub or anatomy.is_infant) else tube, TUBES)
    is_double = tube == "double_lumen"
    towards = choose_side(rng, side, left_share=0.85 if is_double else 0.2)
    if distance_mm is not None:
        down = -check_number("distance_mm", distance_mm, -100 * anatomy.size, 300 * anatomy.size) / anatomy.size
    elif is_double:
        down = rng.uniform(5, 35)
    else:
        down = _random_depth(rng, anatomy)

    # The tube is stiff and narrower than the trachea, so it slants across it.
    left = rng.normal(0, 2.5)
    trachea = [(-95, left + rng.normal(0, 3.5)), (-50, left)]
    lower = bronchus(rng, towards) if down > -12 else np.array([(0, left + rng.normal(-2, 3)), (20, left - 3)])
    upper = neck(rng, left, turn_sd_mm=13 if down > -90 else 5)  # a high tip must still lie in the airway
    path = through(upper, trachea, lower, lower[-1] + (60, 25 * towards))

    markings = _markings(rng, anatomy, tube, stub=stub)
    if choose_flag(rng, "fading", fading, share=0.25):
        faint_mm, share = rng.uniform(5, 45) * anatomy.size, rng.uniform(0.4, 0.7)
        markings = replace(markings, fading=((faint_mm, share), (faint_mm + rng.uniform(6, 35) * anatomy.size, 1)))
    elif fading is None and rng.random() < 0.35:  # the bevel thins the end of the stripe
        markings = replace(markings, fading=((0, rng.uniform(0.3, 0.7)), (rng.uniform(2, 5) * anatomy.size, 1)))
    has_valve = rng.random() < 0.2 and not anatomy.is_infant
    return Course(cut_at_level(path, down), tip="bevel", markings=markings, fitting="valve" if has_valve else None)


def _random_depth(rng: np.random.Generator, anatomy: Anatomy) -> float:
    """Mostly near the carina, and otherwise as high as the film shows."""
    if rng.random() < 0.82:
        down = rng.uniform(-85, 30) if rng.random() < 0.6 else rng.normal(-42, 16)
    else:
        down = rng.uniform(-HIGHEST_TIP_MM, -70)
    levels = np.arange(down, 0, 5)
    shown = anatomy.on_film(np.stack([levels, np.zeros_like(levels)], axis=1), margin_mm=18)
    return float(levels[shown][0] if shown.any() else down)


def _markings(rng: np.random.Generator, anatomy: Anatomy, tube: str, *, stub: bool | None) -> Markings:
    stub_mm = rng.uniform(4.5, 9.5) * anatomy.size
    stripe_stops_mm = stub_mm + rng.uniform(8, 17) * anatomy.size
    has_stub = choose_flag(rng, "stub", stub, share=0.12 if anatomy.is_infant else 0.4)
    if tube == "reinforced":  # the wire stops above the side hole, and only the tip beyond it has a stripe
        striped_mm = stub_mm if has_stub else stripe_stops_mm
        return Markings(gaps_mm=((striped_mm, WHOLE_TUBE_MM),), coils_mm=((stripe_stops_mm + 4, WHOLE_TUBE_MM),))
    gaps = ((stub_mm, stripe_stops_mm),) if has_stub else ()
    if tube == "double_lumen":  # rings mark the bronchial cuff and the tracheal opening
        opening_mm = rng.uniform(48, 68) * anatomy.size
        rings = tuple((place, place + 1.2) for place in (rng.uniform(22, 32), opening_mm) if rng.random() < 0.7)
        return Markings(gaps_mm=gaps if stub else (), bands_mm=rings, narrow_mm=opening_mm)
    return Markings(gaps_mm=gaps)


def tracheostomy(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """In through the neck, seen nearly end on, then a short way down the trachea."""
    stoma, left = rng.uniform(-125, -80), rng.normal(0, 3)
    hook, drop = rng.normal(0, 14), rng.uniform(-8, 22)
    tip = min(stoma + rng.uniform(35, 70), -18)
    shaft = [((stoma + tip) / 2, left), (tip, left + rng.normal(0, 3))]
    if rng.random() < 0.5:
        points, end_on = [(stoma, left + hook / 2), *shaft], True
    else:
        entry = [(stoma + drop, left + hook), (stoma - 8, left + 0.7 * hook), (stoma - 2, left + 0.1 * hook)]
        points, end_on = [*entry, *shaft], abs(hook) < 8
    coils = ((rng.uniform(2, 8), WHOLE_TUBE_MM),) if rng.random() < 0.12 else ()
    has_valve = rng.random() < 0.35
    return Course(points, end_on=end_on, markings=Markings(coils_mm=coils), fitting="valve" if has_valve else None)

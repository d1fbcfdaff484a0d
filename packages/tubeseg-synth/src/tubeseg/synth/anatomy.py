"""Places the patient on a background, from whichever landmarks are known."""

from collections.abc import Mapping

import numpy as np

from tubeseg.core.devices import Anatomy
from tubeseg.core.devices.anatomy import ADULT_LANDMARKS_MM, INFANT_BELOW_SIZE, INFANT_LANDMARKS_MM
from tubeseg.core.films import Radiograph
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.geometry import Array, Point, Spacing
from tubeseg.core.support.errors import UsageError
from tubeseg.synth.appearance import levels_at

CARINA_PRIOR = (0.40, 0.49)  # the training films' median, as shares of the height and the width
SIZE_BY_AGE = {0: 0.32, 1: 0.45, 5: 0.62, 16: 1.0}
LARGEST_INFANT = INFANT_BELOW_SIZE - 0.02
# How far each landmark strays from its typical place on the training films.
SCATTER_MM = {"carina": 1, "cavoatrial": 11, "hiatus": 17, "left_dome": 22, "right_dome": 24}
TILT_TRUST = 0.6  # one dome is often raised, which is no tilt
# Fitted so that the lean follows that of the real ETTs in the training films.
TRACHEA_DARKNESS = 0.04
COST_OF_LEAN = 0.4


def fit_anatomy(
    film: Radiograph, carina: Point | None, landmarks: Mapping[str, Point] | None, *, infant: bool | None
) -> Anatomy:
    """Place the patient on `film`.

    Where it has no spacing, one is guessed from the landmarks and the patient's age, or else by
    taking the patient to fill the film. That guess sizes the drawing and is never a label.
    """
    known = _checked(carina, landmarks)
    age = film.age_years if infant is None else 0.0 if infant else None
    size_for_age = 1.0 if age is None else float(np.interp(age, list(SIZE_BY_AGE), list(SIZE_BY_AGE.values())))
    is_young = size_for_age < INFANT_BELOW_SIZE

    spacing = film.spacing or Spacing.of(size_for_age * TYPICAL_WIDTH_MM / film.shape[1], "guessed")
    size, tilt_deg = _size_and_tilt(known, spacing, is_young=is_young) or (_size_of_film(film, spacing, infant), 0.0)
    if film.spacing is None or (is_young and size > LARGEST_INFANT):
        spacing = Spacing.of((spacing.mm * size_for_age / size).tolist(), "guessed")
        size = size_for_age
    elif infant is False or size >= INFANT_BELOW_SIZE:
        size = 1.0 if infant is False or size_for_age == 1 else min(size, 1.0)
    if size >= INFANT_BELOW_SIZE:
        tilt_deg = 0.0

    others = {name: point for name, point in known.items() if name != "carina"}
    if "carina" in known:
        origin = known["carina"]
        slope = _trachea_slope(film.pixels, origin, spacing.mm / size) + float(np.radians(tilt_deg))
    else:
        origin, slope = _likely_carina(film, others, Anatomy(Point(0, 0), spacing, size, tilt_deg=tilt_deg)), 0.0
    return Anatomy(origin, spacing, size, slope, landmarks=others, tilt_deg=tilt_deg, shape=film.shape)


def _checked(carina: Point | None, landmarks: Mapping[str, Point] | None) -> dict[str, Point]:
    """The landmarks that courses use, as points. Others are ignored."""
    given = {**(landmarks or {}), **({} if carina is None else {"carina": carina})}
    known = {}
    for name in SCATTER_MM:
        if given.get(name) is None:
            continue
        point = np.asarray(given[name])
        if point.shape != (2,) or point.dtype.kind not in "iuf" or not np.isfinite(point).all():
            raise UsageError(f"{name} must be a (row, col) point, not {given[name]!r}")
        known[name] = Point(*point.astype(float).tolist())
    return known


def _size_and_tilt(known: Mapping[str, Point], spacing: Spacing, *, is_young: bool) -> tuple[float, float] | None:
    """The least-squares scale and turn of the typical landmarks onto the known ones, if there are enough."""
    if len(known) < 3:
        return None
    typical_mm = {"carina": (0, 0), **(INFANT_LANDMARKS_MM if is_young else ADULT_LANDMARKS_MM)}
    # As complex numbers, a scale and a turn are one multiplication.
    typical = np.array([complex(*typical_mm[name]) for name in known])
    seen = np.array([complex(*(point * spacing.mm)) for point in known.values()])
    typical, seen = typical - typical.mean(), seen - seen.mean()
    factor = np.vdot(typical, seen) / np.vdot(typical, typical)
    if abs(factor) < 0.01:
        raise UsageError("the landmarks all lie at one point; give them in the background's pixels")
    return float(abs(factor)), TILT_TRUST * float(np.angle(factor, deg=True))


def _size_of_film(film: Radiograph, spacing: Spacing, infant: bool | None) -> float:
    """The size of a patient who fills the film."""
    height_mm, width_mm = film.shape * spacing.mm
    extent = float(np.sqrt(height_mm * width_mm)) / TYPICAL_WIDTH_MM
    if infant or (extent < 0.7 and infant is None):  # an infant's film is of any length, and wider than its chest
        return min(0.75 * float(width_mm) / TYPICAL_WIDTH_MM, LARGEST_INFANT)
    return 1.0 if extent > 0.8 or film.spacing is None else extent


def _likely_carina(film: Radiograph, landmarks: Mapping[str, Point], at_origin: Anatomy) -> Point:
    """Where the landmarks put the carina, which may be off the film."""
    if not landmarks:
        return Point(*np.multiply(CARINA_PRIOR, film.shape).tolist())
    offsets = at_origin.to_pixels([at_origin.landmark_mm(name) for name in landmarks])
    weights = [SCATTER_MM[name] ** -2 for name in landmarks]
    return Point(*np.average(np.array(list(landmarks.values())) - offsets, axis=0, weights=weights).tolist())


def _trachea_slope(pixels: Array, carina: Point, mm_per_pixel: Array) -> float:
    """The lean of the darkest column of air that rises from the carina."""
    slopes = np.linspace(-0.4, 0.4, 33)
    up = np.linspace(20, 105, 40)[:, None]
    across = np.array([-14, -11, -4, 0, 4, 11, 14])
    rows = carina.row - up / mm_per_pixel[0]
    cols = carina.col + (slopes[:, None, None] * up + across) / mm_per_pixel[1]
    levels = levels_at(pixels, rows, cols)
    walls = np.minimum(levels[..., :2].mean(axis=-1), levels[..., 5:].mean(axis=-1))
    # It must be dark all the way up. A lung is far darker, but only between its ribs.
    darkness = np.minimum(walls - levels[..., 2:5].mean(axis=-1), TRACHEA_DARKNESS).mean(axis=1)
    return float(slopes[np.argmax(darkness - COST_OF_LEAN * slopes**2)])

"""The five steps joined up, as a function and as a pipeline stage."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from tubeseg.core.films import FilmLike, Radiograph, as_radiograph
from tubeseg.core.findings import Device, Findings, Landmark
from tubeseg.core.geometry import Array, Point, simplify
from tubeseg.core.support.errors import UsageError
from tubeseg.ridge import steps
from tubeseg.ridge.climb import climb
from tubeseg.ridge.declaration import GIVES, NAME, NEEDS, TYPES

Method = Literal["default", "paper"]

PIXEL_MM = 0.5
FEWEST_STEPS = 3
STEPS_NEAR_TIP = 6
# Strengths are in units of the texture nearby.
STRONGEST = 1.8
TRACED_FROM = 1.1


def trace_tube(
    film: FilmLike, tip: Point | Landmark | tuple[float, float], *, method: Method = "default"
) -> Device | None:
    """Trace the tube that ends at `tip`, a (row, col) in the film's pixels.

    Parameters
    ----------
    film
        A `Radiograph`, an array of pixels, or anything that `read_radiograph` reads.
    method
        ``"paper"`` runs CarinaNet's steps unchanged, at 0.2 mm a pixel. They find something on nearly any film.

    Returns
    -------
    The ETT, from its entry to its tip, or None if no tube runs up from there.
    """
    return _trace(as_radiograph(film), tip, method)[0]


def _trace(
    film: Radiograph, tip: Point | Landmark | tuple[float, float], method: Method
) -> tuple[Device | None, float]:
    """The tube if it is strong enough to draw, and in any case the strength of the best path."""
    try:
        tip = tip.point if isinstance(tip, Landmark) else Point(*map(float, tip))
    except TypeError, ValueError:
        raise UsageError(f"the tip must be a Landmark or a (row, col) point, not {tip!r}") from None
    if not all(-0.5 <= at <= side - 0.5 for at, side in zip(tip, film.shape, strict=True)):
        raise UsageError(f"the tip {tuple(tip)} lies outside the film of {film.shape} pixels")
    if method not in get_args(Method):
        raise UsageError(f"method must be default or paper, not {method!r}")
    if method == "paper":
        image, frame = steps.region(film, tip, pixel_mm=steps.PAPER_PIXEL_MM)
        path, strength = _thinned_path(image, Point(*frame.to_frame(tip)))
    else:
        image, frame = steps.region(film, tip, width_mm=100, pixel_mm=PIXEL_MM)
        path, strength = _planned_path(image, Point(*frame.to_frame(tip)))
    if strength < TRACED_FROM:
        return None, strength
    line = np.clip(frame.to_source(simplify(path[::-1], 0.6)), 0, np.array(film.shape) - 1)
    return Device("ett", line, _chance(strength), found_by=NAME), strength


def _thinned_path(image: Array, tip: Point) -> tuple[Array, float]:
    """The paper's steps have no measure of strength, so any path counts in full."""
    pixel_mm = steps.PAPER_PIXEL_MM
    ridges = steps.ridge_strength(image, pixel_mm=pixel_mm)
    edges = steps.keep_verticals(ridges, pixel_mm=pixel_mm)
    clusters = steps.cluster(steps.clean(edges, pixel_mm=pixel_mm), pixel_mm=pixel_mm)
    path = steps.thin(clusters, tip, pixel_mm=pixel_mm)
    return path, STRONGEST if len(path) >= 2 else 0.0


def _planned_path(image: Array, tip: Point) -> tuple[Array, float]:
    ridges = steps.ridge_strength(image, pixel_mm=PIXEL_MM, lines_only=True)
    edges = steps.keep_verticals(ridges, pixel_mm=PIXEL_MM, length_mm=4, centred=True)
    # Against the texture nearby, the brightest tenth of an empty strip still counts for little.
    texture = 3 * cv2.blur(edges, (61, 41)) + 0.5 * edges.mean() + 1e-5
    edges /= texture

    brightest = steps.clean(edges, pixel_mm=PIXEL_MM, area_mm2=10, keep=0.04)
    weights = np.full(edges.shape, 0.7)
    for points in steps.cluster(brightest, pixel_mm=PIXEL_MM):
        weights[tuple(points.T)] = 1
    path, gathered = climb(np.minimum(edges, STRONGEST) * weights, tip, pixel_mm=PIXEL_MM)
    if len(gathered) < FEWEST_STEPS:
        return path, 0.0
    # A tube that ends here shows near here.
    return path, float(np.sqrt(gathered.mean() * gathered[:STEPS_NEAR_TIP].mean()))


def _chance(strength: float) -> float:
    """Of 150 tubes on the training films two score under 0.3, as do four fifths of 50 empty tracheas."""
    odds = (strength / TRACED_FROM) ** 8
    return odds / (1 + odds)


@dataclass(frozen=True)
class RidgeTracer:
    """The ``ridge`` stage: says whether a tube runs up from the tip that an earlier stage found, and traces it."""

    method: Method = "default"
    name, needs, gives, types = NAME, NEEDS, GIVES, TYPES

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        tip = findings.landmarks.get("ett_tip")
        if tip is None:
            return findings
        tube, strength = _trace(film, tip, self.method)
        findings = findings.with_evidence({f"ett_course.{self.name}": _chance(strength)})
        return findings.with_devices([tube]) if tube else findings

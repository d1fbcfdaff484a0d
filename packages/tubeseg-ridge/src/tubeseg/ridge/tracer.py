"""The five steps joined up, as a function and as a pipeline stage."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Device, Findings, Landmark
from tubeseg.core.geometry import Array, Point, simplify
from tubeseg.core.support.errors import UsageError
from tubeseg.ridge import steps
from tubeseg.ridge._plugin import RIDGE
from tubeseg.ridge.climb import climb

PIXEL_MM = 0.5
STRONGEST = 1.8
EVEN_ODDS = 1.1
FEWEST_STEPS = 3


def trace_tube(
    film: Radiograph,
    tip: Point | Landmark | tuple[float, float],
    *,
    method: Literal["mended", "paper"] = "mended",
) -> Device | None:
    """Trace the tube that ends at `tip`, a (row, col) in the film's pixels.

    Parameters
    ----------
    method
        ``"paper"`` runs CarinaNet's steps unchanged, which find something on nearly any film.

    Returns
    -------
    The ETT, from its entry to its tip, or None if no tube runs up from there.
    """
    tip = tip.point if isinstance(tip, Landmark) else Point(*map(float, tip))
    if not all(-0.5 <= at <= side - 0.5 for at, side in zip(tip, film.shape, strict=True)):
        raise UsageError(f"the tip {tuple(tip)} lies outside the film of {film.shape} pixels")
    if method not in ("mended", "paper"):
        raise UsageError(f"method must be mended or paper, not {method!r}")
    image, frame = steps.region(film, tip, width_mm=60 if method == "paper" else 100, pixel_mm=PIXEL_MM)
    path, confidence = (_paper if method == "paper" else _mended)(image, Point(*frame.to_frame(tip)))
    if len(path) < 2 or confidence < 0.5:
        return None
    line = np.clip(frame.to_source(simplify(path[::-1], 0.6)), 0, np.array(film.shape) - 1)
    return Device("ett", line, confidence, found_by=RIDGE.name)


def _paper(image: Array, tip: Point) -> tuple[Array, float]:
    edges = steps.keep_verticals(steps.ridge_strength(image, pixel_mm=PIXEL_MM), pixel_mm=PIXEL_MM)
    clusters = steps.cluster(steps.clean(edges, pixel_mm=PIXEL_MM), pixel_mm=PIXEL_MM)
    return steps.thin(clusters, tip, pixel_mm=PIXEL_MM), 1.0


def _mended(image: Array, tip: Point) -> tuple[Array, float]:
    ridges = steps.ridge_strength(image, pixel_mm=PIXEL_MM, lines_only=True)
    edges = steps.keep_verticals(ridges, pixel_mm=PIXEL_MM, length_mm=4, centred=True)
    # In units of the texture nearby, so that the brightest tenth of an empty strip still counts for little.
    edges /= 3 * cv2.blur(edges, (61, 41)) + 0.5 * edges.mean() + 1e-5
    clustered = np.zeros(edges.shape, bool)
    for points in steps.cluster(steps.clean(edges, pixel_mm=PIXEL_MM, area_mm2=10, keep=0.04), pixel_mm=PIXEL_MM):
        clustered[tuple(points.T)] = True
    path, gathered = climb(np.minimum(edges, STRONGEST) * np.where(clustered, 1, 0.7), tip, pixel_mm=PIXEL_MM)
    if len(gathered) < FEWEST_STEPS:
        return path, 0.0
    strength = float(np.sqrt(gathered.mean() * gathered[:6].mean()))  # a tube that ends here shows near here
    return path, strength**8 / (strength**8 + EVEN_ODDS**8)


@dataclass(frozen=True)
class RidgeTracer:
    """The ``ridge`` stage: traces from the tip that an earlier stage found, unless that stage doubts the tube."""

    method: Literal["mended", "paper"] = "mended"
    name, needs, gives = RIDGE.name, RIDGE.needs, RIDGE.gives

    def run(self, film: Radiograph, findings: Findings) -> Findings:
        tip = findings.landmarks.get("ett_tip")
        if tip is None or findings.unfit or max(findings.scores("ett").values(), default=1) < 0.6:
            return findings
        tube = trace_tube(film, tip, method=self.method)
        traced = findings.with_evidence({f"ett_course.{self.name}": tube.confidence if tube else 0.0})
        is_listed = any(device.type == "ett" for device in findings.devices)
        return traced.with_devices([tube]) if tube and not is_listed else traced

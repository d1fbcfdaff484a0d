"""Vertical errors of the tip, the carina and the distance between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tubeseg.core.films.names import FilmNames
from tubeseg.core.findings.calibration import FEWEST_FILMS, Calibration
from tubeseg.core.labels import Label
from tubeseg.core.metrics.cases import QUANTITIES, Case, Depths
from tubeseg.core.metrics.statistics import differences, proportion

CONFIDENCE_BINS = 8


def errors(cases: Sequence[Case]) -> dict[str, Any]:
    """For each quantity, how many were found and how far off they were. Bias is found less labelled."""
    report = {}
    for index, name in enumerate(QUANTITIES):
        pairs = [(case, case.labelled[index], case.found[index]) for case in cases]
        labelled = [(case, truth, found) for case, truth, found in pairs if truth is not None]
        scored = [(found - truth, case.patient) for case, truth, found in labelled if found is not None]
        report[name] = {
            "found": proportion([found is not None for _, _, found in labelled]),
            **differences([error for error, _ in scored], [patient for _, patient in scored]),
        }
    return report


def constant_answers(cases: Sequence[Case], reference: Sequence[Label]) -> dict[str, float | None]:
    """The mean error of always giving the median of `reference`, or of `cases` if it has none.

    For a landmark, that is the median share of the film's height.
    """

    def height_mm(case: Case, name: str) -> float | None:
        shape = case.label.shape or case.findings.shape
        return 1.0 if name == "distance" else shape[0] * case.spacing.row_mm if shape and case.spacing else None

    def shares(some: Sequence[Case], index: int, name: str) -> list[tuple[float, float]]:
        pairs = ((case.labelled[index], height_mm(case, name)) for case in some)
        return [(depth / height, height) for depth, height in pairs if depth is not None and height]

    known = [Case(label, cases[0].findings) for label in reference if cases and label.spacing and label.shape]
    report: dict[str, float | None] = {}
    for index, name in enumerate(QUANTITIES):
        scored = shares(cases, index, name)
        answers = [share for share, _ in shares(known, index, name) or scored]
        report[name] = (
            float(np.mean([abs(share - np.median(answers)) * mm for share, mm in scored])) if scored else None
        )
    return report


def uncertainty(cases: Sequence[Case]) -> dict[str, Any]:
    """How well the intervals cover, and the distance error against confidence with U refitted to it."""
    points, covered, within = [], [], []
    for case in cases:
        truth, found, marks = case.labelled.distance, case.found.distance, case.findings.landmarks
        if truth is None or found is None or not {"ett_tip", "carina"} <= set(marks):
            continue
        confidence = min(marks["ett_tip"].confidence, marks["carina"].confidence)
        points.append({"labelled_mm": truth, "found_mm": found, "confidence": confidence})
        if (ett := case.findings.assessment()) and ett.interval_mm and ett.uncertainty_mm:
            covered.append(ett.interval_mm[0] <= truth <= ett.interval_mm[1])
            within.append(abs(found - truth) <= ett.uncertainty_mm)
    table = np.array([(p["confidence"], abs(p["found_mm"] - p["labelled_mm"])) for p in points]).reshape(-1, 2)
    bins = [part.mean(0) for part in np.array_split(table[table[:, 0].argsort()], CONFIDENCE_BINS) if len(part)]
    return {
        "interval_coverage": proportion(covered),
        "within_uncertainty": proportion(within),
        "fit": Calibration.fit(*table.T).to_dict() if len(points) >= FEWEST_FILMS else None,
        "bins": [{"confidence": float(confidence), "mean_mm": float(error)} for confidence, error in bins],
        "points": points,
    }


def agreement(cases: Sequence[Case], second: Sequence[Label]) -> dict[str, Any]:
    """Differences between two readings of the same films: two readers', or one's on two days."""
    by_image = {label.image: label for label in second}
    names = FilmNames(by_image)
    others = [(case, by_image[image]) for case in cases if (image := names.find(case.label.image))]
    report = {}
    for index, name in enumerate(QUANTITIES):
        pairs = [
            (c, c.labelled[index], Depths.of(other.ett_tip, other.carina, c.spacing)[index]) for c, other in others
        ]
        both = [(b - a, case.patient) for case, a, b in pairs if a is not None and b is not None]
        report[name] = {
            "films": len(both),
            **differences([gap for gap, _ in both], [patient for _, patient in both]),
        }
    return report

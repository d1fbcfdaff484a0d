"""Whether the distance's stated uncertainty is honest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tubeseg.core.findings.calibration import FEWEST_FILMS, Calibration
from tubeseg.core.metrics.cases import Case, quantities
from tubeseg.core.metrics.statistics import proportion
from tubeseg.core.metrics.verdicts import TOO_LOW_MM

CONFIDENCE_BINS = 8


def uncertainty(cases: Sequence[Case]) -> dict[str, Any]:
    """How well the intervals cover, and the distance error against confidence with U refitted to it."""
    points, covered, within = [], [], []
    for case in cases:
        labelled, found, stated = case.labelled.distance, case.found.distance, case.assessment
        ends = [case.findings.landmarks.get(name) for name in quantities()[:2]]
        if labelled is None or found is None or not all(ends):
            continue
        confidence = min(end.confidence for end in ends if end)
        points.append({"labelled_mm": labelled, "found_mm": found, "confidence": confidence})
        if stated and stated.interval_mm and stated.uncertainty_mm:
            covered.append(stated.interval_mm[0] <= labelled <= stated.interval_mm[1])
            within.append(abs(found - labelled) <= stated.uncertainty_mm)
    confidences = np.array([point["confidence"] for point in points])
    errors_mm = np.array([abs(point["found_mm"] - point["labelled_mm"]) for point in points])
    bins = [films for films in np.array_split(confidences.argsort(), CONFIDENCE_BINS) if len(films)]
    return {
        "interval_coverage": proportion(covered),
        "within_uncertainty": proportion(within),
        "fit": Calibration.fit(confidences, errors_mm).to_dict() if len(points) >= FEWEST_FILMS else None,
        "bins": [
            {"confidence": float(confidences[films].mean()), "mean_mm": float(errors_mm[films].mean())}
            for films in bins
        ],
        "points": points,
        "too_low_mm": TOO_LOW_MM,
    }

"""Vertical errors of landmarks, and of the distance from the airway tube's tip to the carina."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tubeseg.core.films.names import FilmNames
from tubeseg.core.findings import Findings
from tubeseg.core.labels import Label
from tubeseg.core.metrics.cases import Case, Depths, quantities
from tubeseg.core.metrics.statistics import differences, proportion

NEAR_MM = 10
"""A tip further than this from its label is misplaced, and not merely imprecise."""

Reading = tuple[str, float | None, float | None]
"""A patient, a labelled value in millimetres, and the value to compare with it."""


def errors(cases: Sequence[Case]) -> dict[str, Any]:
    """For the tip, the carina and the distance: how many were found and how far off they were.

    Bias is found less labelled. A short tip was placed above its label, so the tube is deeper than reported.
    """
    readings = {
        name: [(case.patient, case.labelled[index], case.found[index]) for case in cases]
        for index, name in enumerate(quantities())
    }
    report = {name: _summary(values) for name, values in readings.items()}
    tip = quantities()[0]
    tip_errors, _ = _gaps(readings[tip])
    report[tip]["over_10_mm_short"] = proportion(error < -NEAR_MM for error in tip_errors)
    report[tip]["over_10_mm_long"] = proportion(error > NEAR_MM for error in tip_errors)
    return report


def anatomy(cases: Sequence[Case]) -> dict[str, Any]:
    """The same as `errors`, for every labelled landmark but the tube's tip."""
    readings: dict[str, list[Reading]] = {}
    for case in cases:
        for name, point in case.label.points.items():
            if case.spacing and name != quantities()[0]:
                found = case.findings.landmarks.get(name)
                found_mm = found.row * case.spacing.row_mm if found else None
                readings.setdefault(name, []).append((case.patient, point.row * case.spacing.row_mm, found_mm))
    return {name: _summary(readings[name]) for name in sorted(readings)}


def agreement(cases: Sequence[Case], second: Sequence[Label]) -> dict[str, Any]:
    """Differences between two readings of the same films: two readers', or one's on two days."""
    by_image = {label.image: label for label in second}
    names = FilmNames(by_image)
    read_twice = []
    for case in cases:
        image = names.find(case.label.image)
        if image:
            read_twice.append((case, Depths.of(by_image[image].points, case.spacing)))
    report = {}
    for index, name in enumerate(quantities()):
        gaps, patients = _gaps((case.patient, case.labelled[index], other[index]) for case, other in read_twice)
        report[name] = {"films": len(gaps), **differences(gaps, patients)}
    return report


def constant_answers(cases: Sequence[Case], reference: Sequence[Label]) -> dict[str, float | None]:
    """The mean error of always giving the median of `reference`, or of `cases` if it has none.

    For a landmark, that is the median share of the film's height.
    """
    known = [Case(label, Findings()) for label in reference]
    report: dict[str, float | None] = {}
    for index, name in enumerate(quantities()):
        scored = _in_units(cases, index)
        if not scored:
            report[name] = None
            continue
        answer = np.median([value for value, _ in _in_units(known, index) or scored])
        report[name] = float(np.mean([abs(value - answer) * unit_mm for value, unit_mm in scored]))
    return report


def _in_units(cases: Sequence[Case], index: int) -> list[tuple[float, float]]:
    """Each labelled value and its unit in millimetres: the film's height for a landmark, and 1 for the distance."""
    values = []
    for case in cases:
        value_mm, shape = case.labelled[index], case.label.shape or case.findings.shape
        if value_mm is not None and shape and case.spacing:
            unit_mm = 1 if Depths._fields[index] == "distance" else shape[0] * case.spacing.row_mm
            values.append((value_mm / unit_mm, unit_mm))
    return values


def _gaps(readings: Iterable[Reading]) -> tuple[list[float], list[str]]:
    """The differences where both values are known, and whose they are."""
    gaps, patients = [], []
    for patient, labelled, other in readings:
        if labelled is not None and other is not None:
            gaps.append(other - labelled)
            patients.append(patient)
    return gaps, patients


def _summary(readings: Sequence[Reading]) -> dict[str, Any]:
    was_found = [found is not None for _, labelled, found in readings if labelled is not None]
    return {"found": proportion(was_found), **differences(*_gaps(readings))}

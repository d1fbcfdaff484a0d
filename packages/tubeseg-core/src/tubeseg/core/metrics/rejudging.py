"""What the rules make of the labels' own points and lines. It tells a rule's faults from a model's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tubeseg.core.findings import GOOD, Assessment, Corrections, Device, Findings
from tubeseg.core.geometry import Spacing, arc_lengths, resample
from tubeseg.core.metrics.cases import Case
from tubeseg.core.pipeline import judge_again

NEAR_A_LIMIT_MM = 15
ADULT_YEARS = 50


def assessments(case: Case, devices: Sequence[Device]) -> list[Assessment | None]:
    """The verdict on each of an adult's labelled `devices`, as if a reviewer had drawn them and the landmarks."""
    by_id = {f"d{number}": device for number, device in enumerate(devices, 1)}
    shape = case.label.shape or case.findings.shape
    blank = Findings(shape=shape, spacing=case.spacing, limits=case.findings.limits)
    labels = Corrections(landmarks=case.label.points, devices=by_id, age_years=ADULT_YEARS, fit=True)
    findings = judge_again(blank, corrections=labels)
    return [findings.assessment_of(replace(device, id=name)) for name, device in by_id.items()]


def is_nearly_good(case: Case, device: Device) -> bool:
    """Whether the labelled device would be good as it is, or `NEAR_A_LIMIT_MM` longer or shorter."""
    if case.spacing is None:
        return False
    trials = [_advanced(device, case.spacing, mm) for mm in (0, NEAR_A_LIMIT_MM, -NEAR_A_LIMIT_MM)]
    verdicts = (assessments(case, [trial])[0] for trial in trials)
    return any(verdict and verdict.verdict == GOOD.name for verdict in verdicts)


def _advanced(device: Device, spacing: Spacing, length_mm: float) -> Device:
    """`device` carried straight on past its end, or cut short if the length is negative."""
    line = resample(device.centerline * spacing.mm, 1.0)
    along_mm = arc_lengths(line)
    kept = max(int(np.sum(along_mm <= along_mm[-1] - abs(length_mm))), 2)
    if length_mm > 0:
        line = np.vstack([line, 2 * line[-1] - line[kept - 1]])
    elif length_mm < 0:
        line = line[:kept]
    return replace(device, centerline=line / spacing.mm)

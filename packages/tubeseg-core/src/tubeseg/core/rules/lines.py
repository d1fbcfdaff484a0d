"""What the rules for gastric tubes and venous lines share: the patient's frame, and the doubts that stop a verdict."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tubeseg.core.findings import (
    INDETERMINATE,
    NOT_ASSESSED,
    Assessment,
    Device,
    Findings,
    Measurement,
    Urgency,
    Verdict,
)
from tubeseg.core.findings.assessment import Side
from tubeseg.core.gate import CHILD_REASON
from tubeseg.core.geometry import Array, resample
from tubeseg.core.plugins import DeviceRule
from tubeseg.core.rules.assessing import fitness_of, landmark_doubts
from tubeseg.core.rules.limits import check_limits

STEP_MM = 2.0
DOWN, LEFT = 0, 1  # the columns of a course. The patient's left is the picture's right.
SURE_LANDMARK_FROM = 0.3
TOO_SHORT = Verdict("too_short", "too short", Urgency.HIGH)


class Opinion(NamedTuple):
    """A verdict with its reasons, and the advice that goes with it."""

    verdict: Verdict
    reasons: tuple[str, ...] = ()
    move_mm: float | None = None
    side: Side | None = None


def unsure(*reasons: str) -> Opinion:
    """No verdict."""
    return Opinion(INDETERMINATE, reasons)


def course_mm(device: Device, findings: Findings, origin: str) -> Array:
    """Evenly spaced points of a device, as an adult's (down, left) millimetres from the landmark `origin`."""
    return resample((device.centerline - findings.landmarks[origin].point) * findings.adult_mm, STEP_MM)


def landmark_mm(name: str, findings: Findings, origin: str) -> Array:
    """A landmark in the frame of `course_mm`."""
    return np.subtract(findings.landmarks[name].point, findings.landmarks[origin].point) * findings.adult_mm


def climb_mm(course: Array) -> float:
    """The most that a course rises after its lowest point so far."""
    levels = course[:, DOWN]
    return float((np.maximum.accumulate(levels) - levels).max())


@dataclass(frozen=True, kw_only=True)
class LineRule(DeviceRule):
    """Judges a line's course and then its depth. A child's line is only measured.

    Attributes
    ----------
    sure_from
        The confidence from which a trace is taken to be of this type.
    """

    wrong_courses: ClassVar[tuple[Verdict, ...]]
    needs_spacing = False
    judges_children = True

    sure_from: float = 0.5

    def __post_init__(self) -> None:
        check_limits(self)

    def judge(self, device: Device, findings: Findings) -> Assessment:
        carina_doubts = sure_landmark_doubts(findings, "carina")
        opinion = unsure(*carina_doubts) if carina_doubts else self._opinion(device, findings)
        opinion = self._if_allowed(opinion, device, findings)
        measurement = self._measure(device, findings)
        return Assessment(
            self.name,
            opinion.verdict.name,
            measurement.value_mm if measurement else None,
            reasons=opinion.reasons,
            measurements=(measurement,) if measurement else (),
            move_mm=opinion.move_mm,
            side=opinion.side,
        )

    @abstractmethod
    def _opinion(self, device: Device, findings: Findings) -> Opinion:
        """The verdict that an adult would get. The carina has been found."""

    @abstractmethod
    def _measure(self, device: Device, findings: Findings) -> Measurement | None:
        """The line's depth, if its landmark was found."""

    def _if_allowed(self, opinion: Opinion, device: Device, findings: Findings) -> Opinion:
        """Withhold a verdict that cannot be given. A course that looks wrong is still mentioned."""
        fitness = fitness_of(findings)
        doubts = [doubt for doubt in (fitness.spacing_problem, fitness.age_doubt) if doubt]
        if fitness.age_group == "child":
            doubts.append(CHILD_REASON)
        if opinion.verdict in self.wrong_courses:
            return unsure(f"its course looks wrong: {opinion.reasons[0]}", *doubts) if doubts else opinion
        if fitness.age_group == "child":
            return Opinion(NOT_ASSESSED, tuple(doubts))
        if device.confidence < self.sure_from:
            doubts.append("unsure what type of line this is")
        if not doubts:
            return opinion
        return unsure(*opinion.reasons, *doubts) if opinion.verdict == INDETERMINATE else unsure(*doubts)


def sure_landmark_doubts(findings: Findings, *names: str) -> list[str]:
    """Why a line cannot be judged by these landmarks."""
    return landmark_doubts(findings, names, sure_from=SURE_LANDMARK_FROM)

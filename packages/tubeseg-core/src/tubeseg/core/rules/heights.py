"""The height of a tip above a landmark, and the rules that only measure one."""

from typing import ClassVar

from tubeseg.core.findings import NOT_ASSESSED, Assessment, Device, Findings, Measurement, tip_name
from tubeseg.core.findings.assessment import height_words
from tubeseg.core.geometry import Point
from tubeseg.core.plugins import DeviceRule
from tubeseg.core.rules.assessing import END_DOUBTS, fitness_of, landmark_doubts, landmark_words


def height_mm(tip: Point, landmark: str, findings: Findings) -> float | None:
    """How far `tip` is above a landmark, if the spacing can be trusted."""
    spacing = findings.trusted_spacing
    return None if spacing is None else (findings.landmarks[landmark].row - tip.row) * spacing.row_mm


def height_measurement(tip: Point, landmark: str, findings: Findings) -> Measurement:
    """With no spacing, it still says which is the higher."""
    point, words = findings.landmarks[landmark].point, f"the {landmark_words(landmark)}"
    value_mm = height_mm(tip, landmark, findings)
    side = "above" if tip.row < point.row else "below"
    sentence = f"Tip {side} {words}" if value_mm is None else height_words(value_mm, words)
    return Measurement(f"above_{landmark}", f"Height of the tip above {words}", value_mm, sentence, tip, point)


def measured(name: str, measurement: Measurement, *reasons: str) -> Assessment:
    """A measurement with no opinion on it."""
    return Assessment(name, NOT_ASSESSED.name, measurement.value_mm, reasons=reasons, measurements=(measurement,))


class HeightRule(DeviceRule):
    """Measures a tip's height above `landmark`, and gives no verdict."""

    landmark: ClassVar[str]
    verdicts = (NOT_ASSESSED,)
    needs_spacing = False
    judges_children = True

    def judge(self, device: Device, findings: Findings) -> Assessment:
        marked = findings.landmarks.get(tip_name(self.name))
        if marked:
            return self._measure(marked.point, findings)
        if device.end != "tip":
            return Assessment(self.name, NOT_ASSESSED.name, reasons=(END_DOUBTS[device.end],))
        return self._measure(device.tip, findings)

    def judge_untraced(self, findings: Findings) -> Assessment | None:
        marked = findings.landmarks.get(tip_name(self.name))
        return self._measure(marked.point, findings) if marked else None

    def _measure(self, tip: Point, findings: Findings) -> Assessment:
        doubts = landmark_doubts(findings, [self.landmark])
        doubts += [conflict.reason for conflict in findings.conflicts if conflict.about == tip_name(self.name)]
        if doubts:
            return Assessment(self.name, NOT_ASSESSED.name, reasons=tuple(doubts))
        spacing_problem = fitness_of(findings).spacing_problem
        reasons = [spacing_problem] if spacing_problem else []
        return measured(self.name, height_measurement(tip, self.landmark, findings), *reasons)


class TracheostomyRule(HeightRule):
    """Measures a tracheostomy's tip above the carina."""

    name = "tracheostomy"
    landmark = "carina"


class UmbilicalVenousRule(HeightRule):
    """Measures an umbilical venous line's tip above the right dome of the diaphragm."""

    name = "uvc"
    landmark = "right_dome"


class UmbilicalArterialRule(HeightRule):
    """Measures an umbilical arterial line's tip above the right dome of the diaphragm."""

    name = "uac"
    landmark = "right_dome"

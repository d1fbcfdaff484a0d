"""The verdict on a gastric tube, by the UK National Patient Safety Agency's four checks.

It follows the oesophagus and not a bronchus; it passes the carina in the midline; it crosses the
diaphragm near the midline; and its tip is seen below the left hemidiaphragm. The constants were
fitted to the training films' model-labelled centrelines and to synthetic tubes in the airways.
"""

from dataclasses import dataclass

import numpy as np

from tubeseg.core.findings import GOOD, NOT_ASSESSED, Device, Findings, Measurement, Urgency, Verdict
from tubeseg.core.findings.assessment import Side
from tubeseg.core.geometry import Array, arc_lengths
from tubeseg.core.rules.assessing import END_DOUBTS, fitness_of
from tubeseg.core.rules.lines import (
    DOWN,
    LEFT,
    TOO_SHORT,
    LineRule,
    Opinion,
    climb_mm,
    course_mm,
    landmark_mm,
    sure_landmark_doubts,
    unsure,
)

AIRWAY = Verdict("airway", "in an airway", Urgency.CRITICAL)
COILED = Verdict("coiled", "coiled", Urgency.HIGH)
TIP_NOT_SEEN = Verdict("tip_not_seen", "passes the diaphragm, tip not seen", Urgency.LOW)

TYPICAL_HIATUS_MM = np.array([125.0, 27.0])  # from the carina, for a film that stops above the diaphragm
FORK_MM = -10.0  # the level at which a tube in the trachea starts to turn into a bronchus
BEND_ABOVE_HIATUS_MM = 25.0  # below this, a tube in the oesophagus turns left for the stomach
# The oesophagus runs between straight down and straight at the hiatus. These shares of that lean bound it.
LEANS = (0.25, 0.75)
CLEAR_OF_BRONCHI_MM = 50.0  # a tube that is still central this far below the carina is in neither bronchus
COIL_FROM_MM = 20.0
BACK_IN_OESOPHAGUS_MM = 35.0
DOME_SLACK_MM = 5.0


@dataclass(frozen=True, kw_only=True)
class GastricRule(LineRule):
    """Judges a gastric tube. Its distance is the length of tube beyond the hiatus, negative if it stops short.

    Attributes
    ----------
    short_mm
        A tip less than this far past the hiatus is too short.
    side_hole_mm
        Up to this length past the hiatus, the side hole may be above the stomach.
    unseen_past_mm
        How far past the hiatus a tube whose tip is not seen must be followed.
    veer_left_mm, veer_right_mm
        A tube that veers this far from the oesophagus's course below the carina is in an airway.
    veer_in_chest, veer_doubt
        The shares of those from which a tube that ends in the chest is in an airway, and any tube may be.
    midline_mm
        How far to one side a tube may pass the carina, and cross the diaphragm from the hiatus.
    """

    name = "gastric"
    verdicts = (AIRWAY, COILED, TOO_SHORT, TIP_NOT_SEEN, GOOD, NOT_ASSESSED)
    wrong_courses = (AIRWAY, COILED)

    short_mm: float = 50.0
    side_hole_mm: float = 100.0
    unseen_past_mm: float = 5.0
    veer_left_mm: float = 24.0
    veer_right_mm: float = 30.0
    veer_in_chest: float = 0.75
    veer_doubt: float = 0.35
    midline_mm: float = 30.0

    def _measure(self, device: Device, findings: Findings) -> Measurement | None:
        if sure_landmark_doubts(findings, "hiatus"):
            return None
        past_mm = _past_hiatus_mm(course_mm(device, findings, "hiatus"))
        value_mm = past_mm * fitness_of(findings).scale if findings.trusted_spacing else None
        subject = "Tip" if device.end == "tip" else "Last seen"
        length = "" if value_mm is None else f" {abs(value_mm):.0f} mm"
        words = f"{subject}{length} {'past' if past_mm >= 0 else 'short of'} the hiatus"
        hiatus = findings.landmarks["hiatus"].point
        title = "Length past the hiatus"
        return Measurement("past_hiatus", title, value_mm, words, device.tip, hiatus, along_device=True)

    def _opinion(self, device: Device, findings: Findings) -> Opinion:
        course = course_mm(device, findings, "carina")
        hiatus_doubts = sure_landmark_doubts(findings, "hiatus")
        hiatus = TYPICAL_HIATUS_MM if hiatus_doubts else landmark_mm("hiatus", findings, "carina")
        if hiatus[DOWN] < 2 * BEND_ABOVE_HIATUS_MM:
            return unsure("the hiatus was found too near the carina")

        veer = self._veer(course, hiatus)
        past_mm = _past_hiatus_mm(course - hiatus)
        crossing_doubts = hiatus_doubts or self._crossing_doubts(course, hiatus)
        # A tube in the right lung cannot come back to the hiatus, though one in the left may lie in front of it.
        comes_back = veer < 0 and past_mm >= self.unseen_past_mm and not crossing_doubts
        ends_in_chest = device.end == "tip" and (past_mm < 0 or bool(crossing_doubts))
        doubles_back = self._doubles_back(course, hiatus)
        if abs(veer) >= (self.veer_in_chest if ends_in_chest and not doubles_back else 1) and not comes_back:
            side: Side = "left" if veer > 0 else "right"
            return Opinion(AIRWAY, (f"it leaves the midline above the diaphragm, towards the {side} lung",), side=side)
        if doubles_back:
            return Opinion(COILED, ("it doubles back above the diaphragm",))
        if hiatus_doubts:
            return unsure(*hiatus_doubts)

        doubts = self._course_doubts(course, hiatus, veer)
        if device.end == "tip" and past_mm < self.short_mm:
            return self._too_short(course, past_mm)
        if device.end is None:
            return unsure(END_DOUBTS[None], *doubts)
        if past_mm < self.unseen_past_mm:
            return unsure("it cannot be followed through the diaphragm", *doubts)
        doubts += crossing_doubts
        if device.end != "tip":
            return unsure(*doubts) if doubts else Opinion(TIP_NOT_SEEN, (END_DOUBTS[device.end],))
        doubts += _dome_doubts(course[-1], hiatus, findings)
        if doubts:
            return unsure(*doubts)
        return Opinion(GOOD, ("the side hole may be above the stomach",) if past_mm < self.side_hole_mm else ())

    def _veer(self, course: Array, hiatus: Array) -> float:
        """How far the tube turns off below the carina, as a share of the limit on that side. Left is positive.

        It is taken from where the tube passes the carina, so that a carina placed to one side does not count.
        """
        descent = _down_to(course, hiatus[DOWN] - BEND_ABOVE_HIATUS_MM)
        below_fork = descent[descent[:, DOWN] >= FORK_MM]
        if not len(below_fork):
            return 0.0
        # One that is first seen below the carina is taken to have come from it.
        turned = below_fork - (below_fork[0] if course[0, DOWN] <= 0 else 0)
        bounds_mm = np.outer(turned[:, DOWN], LEANS) * hiatus[LEFT] / hiatus[DOWN]
        left = (turned[:, LEFT] - bounds_mm.max(axis=1)).max() / self.veer_left_mm
        right = (bounds_mm.min(axis=1) - turned[:, LEFT]).max() / self.veer_right_mm
        return float(left if left > right else -right)

    def _doubles_back(self, course: Array, hiatus: Array) -> bool:
        if climb_mm(_down_to(course, hiatus[DOWN])) >= COIL_FROM_MM:
            return True
        # It may also turn in the stomach, and come back up the oesophagus.
        after_lowest = course[course[:, DOWN].argmax() :]
        is_above = after_lowest[:, DOWN] < hiatus[DOWN] - BACK_IN_OESOPHAGUS_MM
        is_central = np.abs(_left_of_midline_mm(after_lowest, hiatus)) < self.midline_mm
        return bool(course[:, DOWN].max() >= hiatus[DOWN] and (is_above & is_central).any())

    def _course_doubts(self, course: Array, hiatus: Array, veer: float) -> list[str]:
        if course[0, DOWN] > 0:
            return ["it is not seen passing the carina"]
        # The oesophagus often bows to the right, but it then comes back under the carina.
        stays_right = _down_to(course, hiatus[DOWN])[-1, LEFT] < 0
        if veer >= self.veer_doubt or -veer >= (self.veer_doubt if stays_right else 1):
            return ["it bends away from the midline below the carina, as a tube in a bronchus would"]
        beside_mm = abs(_down_to(course, 0)[-1, LEFT])
        if course[:, DOWN].max() >= 0 and beside_mm > self.midline_mm:
            return [f"it passes {beside_mm:.0f} mm to one side of the carina"]
        return []

    def _crossing_doubts(self, course: Array, hiatus: Array) -> list[str]:
        from_hiatus = course - hiatus
        beside_mm = float(np.hypot(*from_hiatus[_at_hiatus(from_hiatus)]))
        return [f"it crosses the diaphragm {beside_mm:.0f} mm from the hiatus"] if beside_mm > self.midline_mm else []

    def _too_short(self, course: Array, past_mm: float) -> Opinion:
        where = "the tip is above the diaphragm" if past_mm < 0 else "the tip is barely in the stomach"
        if course[-1, DOWN] < CLEAR_OF_BRONCHI_MM:
            return Opinion(TOO_SHORT, (where, "it may be in the airway, so do not simply advance it"))
        move_mm = self.side_hole_mm - past_mm
        return Opinion(TOO_SHORT, (where, f"advance it by about {move_mm:.0f} mm"), move_mm)


def _down_to(course: Array, level_mm: float) -> Array:
    """The course until it first reaches a level, or all of it."""
    reached = np.flatnonzero(course[:, DOWN] >= level_mm)
    return course[: reached[0] + 1] if len(reached) else course


def _left_of_midline_mm(points: Array, hiatus: Array) -> Array:
    """The midline runs from the carina to the hiatus, which allows for a tilted or rotated patient."""
    return points[:, LEFT] - hiatus[LEFT] * points[:, DOWN] / hiatus[DOWN]


def _at_hiatus(from_hiatus: Array) -> int:
    """The point at which a course first passes the hiatus. A loop in the stomach may come nearer later."""
    first_pass = _down_to(from_hiatus, BEND_ABOVE_HIATUS_MM)
    return int(np.hypot(*first_pass.T).argmin())


def _past_hiatus_mm(from_hiatus: Array) -> float:
    at_hiatus = _at_hiatus(from_hiatus)
    tip = from_hiatus[-1]
    if from_hiatus[:, DOWN].max() < -BEND_ABOVE_HIATUS_MM or (at_hiatus == len(from_hiatus) - 1 and tip[DOWN] < 0):
        return -float(np.hypot(*tip))
    return float(arc_lengths(from_hiatus[at_hiatus:])[-1])


def _dome_doubts(tip: Array, hiatus: Array, findings: Findings) -> list[str]:
    """The hiatus is the inner end of the left hemidiaphragm, so a tip below it needs no dome."""
    if tip[DOWN] >= hiatus[DOWN]:
        return []
    doubts = sure_landmark_doubts(findings, "left_dome")
    if doubts or tip[DOWN] >= landmark_mm("left_dome", findings, "carina")[DOWN] - DOME_SLACK_MM:
        return doubts
    return ["the tip lies above the left dome of the diaphragm"]

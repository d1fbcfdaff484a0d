"""The verdict on a venous line: a port, a PICC or a line from the neck or the collarbone.

The constants were fitted to the training films' model-labelled centrelines.
"""

from dataclasses import dataclass, replace

import numpy as np

from tubeseg.core.findings import GOOD, NOT_ASSESSED, REVIEWER, Device, Findings, Measurement, Urgency, Verdict
from tubeseg.core.geometry import Array
from tubeseg.core.rules.assessing import END_DOUBTS
from tubeseg.core.rules.heights import height_measurement
from tubeseg.core.rules.lines import (
    DOWN,
    LEFT,
    STEP_MM,
    TOO_SHORT,
    LineRule,
    Opinion,
    climb_mm,
    course_mm,
    landmark_mm,
    sure_landmark_doubts,
    unsure,
)

WRONG_VESSEL = Verdict("wrong_vessel", "in the wrong vessel", Urgency.URGENT)
TOO_DEEP = Verdict("too_deep", "too deep", Urgency.HIGH)
PULMONARY_ARTERY = Verdict("pulmonary_artery", "in a pulmonary artery", Urgency.LOW)

JUNCTION = "cavoatrial"
LAST_STRETCH_MM = 30.0
CENTRAL_MM = 75.0  # either side of the carina: the neck and the mediastinum
NECK_FROM_MM = 60.0  # above the carina
OFF_CAVA_MM = 35.0  # a tip this far to one side of the junction is in another vessel
CAVA_RADIUS_MM = 10.0
HEART_LOOP_MM = 30.0  # how far a line swings left and climbs again on its way through the right ventricle
TURNED_BACK_MM = 10.0
MEANT_TO_BE_DEEP = "a dialysis line may be meant to lie in the atrium"
MAY_RUN_ON = f"{MEANT_TO_BE_DEEP}, and a pulmonary artery catheter to run on unseen"


@dataclass(frozen=True, kw_only=True)
class VenousRule(LineRule):
    """Judges a venous line. Its distance is from the tip down to the cavoatrial junction, positive above it.

    Attributes
    ----------
    deep_mm
        A tip more than this far past the junction is too deep.
    cava_above_carina_mm
        Where the superior vena cava starts. A tip above that is too short.
    margin_mm
        A tip that is within this of either limit is ``indeterminate``, as the landmarks are no surer.
    sideways_mm
        How far to one side of the junction a tip in the superior vena cava may lie.
    """

    name = "venous"
    verdicts = (WRONG_VESSEL, TOO_DEEP, TOO_SHORT, PULMONARY_ARTERY, GOOD, NOT_ASSESSED)
    wrong_courses = (WRONG_VESSEL,)

    deep_mm: float = 20.0
    cava_above_carina_mm: float = 30.0
    margin_mm: float = 5.0
    sideways_mm: float = 24.0

    def _measure(self, device: Device, findings: Findings) -> Measurement | None:
        if sure_landmark_doubts(findings, JUNCTION):
            return None
        height = height_measurement(device.tip, JUNCTION, findings)
        return height if device.end == "tip" else replace(height, words=height.words.replace("Tip", "Last seen", 1))

    def _opinion(self, device: Device, findings: Findings) -> Opinion:
        doubts = sure_landmark_doubts(findings, JUNCTION)
        if doubts:
            return unsure(*doubts)
        course = course_mm(device, findings, "carina")
        junction = landmark_mm(JUNCTION, findings, "carina")
        if _comes_from_below(course):
            return unsure("it comes from below, or its upper part is not seen")
        if _loops_through_heart(course, junction):
            return Opinion(PULMONARY_ARTERY, ("it runs through the heart, so its depth is not judged",))
        wrong_turn = _wrong_turn(course, junction)
        if wrong_turn:
            return Opinion(WRONG_VESSEL, (wrong_turn,))

        placed_by = (device.found_by, findings.landmarks["carina"].found_by, findings.landmarks[JUNCTION].found_by)
        margin_mm = 0 if set(placed_by) == {REVIEWER} else self.margin_mm
        # A line that is lost beyond the limit can only be deeper still.
        past_mm = float(course[-1, DOWN] - junction[DOWN])
        if past_mm > self.deep_mm + margin_mm and abs(course[-1, LEFT]) < CENTRAL_MM:
            meant = MEANT_TO_BE_DEEP if device.end == "tip" else MAY_RUN_ON
            return Opinion(TOO_DEEP, (f"withdraw it by about {past_mm:.0f} mm", meant), -past_mm)
        if device.end != "tip":
            return unsure(END_DOUBTS[device.end])
        return self._in_cava(course, junction, margin_mm=margin_mm)

    def _in_cava(self, course: Array, junction: Array, *, margin_mm: float) -> Opinion:
        """The verdict on a real tip that is not plainly too deep."""
        tip = course[-1]
        into_cava_mm = tip[DOWN] + self.cava_above_carina_mm
        beside_mm = abs(tip[LEFT] - junction[LEFT])
        if into_cava_mm < -margin_mm or abs(tip[LEFT]) > CENTRAL_MM + abs(junction[LEFT]):
            return _too_short(tip, junction)
        if beside_mm > self.sideways_mm:
            if tip[DOWN] < 0:
                return _too_short(tip, junction)
            return unsure(f"the tip lies {beside_mm:.0f} mm to one side of the superior vena cava")
        if climb_mm(_in_chest(course, junction)) > TURNED_BACK_MM:
            return unsure("it turns back on itself, as it would in the azygos vein")
        heading = _heading(course)
        if tip[DOWN] < 0 and -heading[LEFT] > heading[DOWN] and tip[LEFT] - junction[LEFT] > CAVA_RADIUS_MM:
            return unsure("it has not turned down into the superior vena cava")
        if into_cava_mm < margin_mm:
            return unsure("the tip is too near the start of the superior vena cava to be sure that it is inside")
        if tip[DOWN] - junction[DOWN] > self.deep_mm - margin_mm:
            return unsure(f"the tip is too near the limit, {self.deep_mm:g} mm past the junction, to be sure")
        return Opinion(GOOD)


def _too_short(tip: Array, junction: Array) -> Opinion:
    move_mm = float(np.hypot(*(junction - tip)))
    reasons = ("the tip has not reached the superior vena cava", f"the junction is about {move_mm:.0f} mm further on")
    return Opinion(TOO_SHORT, reasons, move_mm)


def _comes_from_below(course: Array) -> bool:
    """Whether it starts in the middle of the body, below the great veins, and not at an arm, a port or the neck."""
    starts_centrally = abs(course[0, LEFT]) < CENTRAL_MM and course[0, DOWN] > 0
    # A port's line starts low too, but it arches over the collarbone and comes down again.
    arches = course[-1, DOWN] - course[:, DOWN].min() > TURNED_BACK_MM and course[:, DOWN].min() < 0
    return bool(starts_centrally and not arches)


def _in_chest(course: Array, junction: Array) -> Array:
    """The course from where, past its highest point, it comes into line with the superior vena cava."""
    is_inside = (np.abs(course[:, LEFT] - junction[LEFT]) < OFF_CAVA_MM) & (course[:, DOWN] > -NECK_FROM_MM)
    highest = int(course[:, DOWN].argmin())
    entered = np.flatnonzero(is_inside[highest:])
    return course[highest + entered[0] :] if len(entered) else course[-1:]


def _loops_through_heart(course: Array, junction: Array) -> bool:
    inside = _in_chest(course, junction)
    lowest = int(inside[:, DOWN].argmax())
    swing_mm = inside[lowest:, LEFT].max() - junction[LEFT]
    return bool(inside[lowest, DOWN] > junction[DOWN] and swing_mm > HEART_LOOP_MM and climb_mm(inside) > HEART_LOOP_MM)


def _heading(course: Array) -> Array:
    """Where the line's last stretch takes it, in (down, left) millimetres."""
    start = max(len(course) - 1 - round(LAST_STRETCH_MM / STEP_MM), 0)
    return course[-1] - course[start]


def _wrong_turn(course: Array, junction: Array) -> str | None:
    entry, tip = course[0], course[-1]
    heading = _heading(course)
    is_climbing = -heading[DOWN] > max(abs(heading[LEFT]), LAST_STRETCH_MM / 3)
    if is_climbing and tip[DOWN] < -NECK_FROM_MM and abs(tip[LEFT]) < CENTRAL_MM:
        return "it turns up the neck"
    outward_mm = heading[LEFT] * np.sign(tip[LEFT] - junction[LEFT])
    if outward_mm > LAST_STRETCH_MM / 3 and tip[DOWN] < 0 and abs(tip[LEFT] - junction[LEFT]) > OFF_CAVA_MM:
        return "it runs away from the heart, into the veins of an arm or of the other side"

    left_of_cava_mm = tip[LEFT] - junction[LEFT]
    is_above_heart = tip[DOWN] < junction[DOWN]
    if entry[LEFT] < 0 and left_of_cava_mm > OFF_CAVA_MM and tip[LEFT] > CAVA_RADIUS_MM and is_above_heart:
        return "it crosses to the left, into the other side's veins or an artery"
    climbs_on_right = tip[LEFT] < -CAVA_RADIUS_MM and tip[DOWN] < -OFF_CAVA_MM and -heading[DOWN] > TURNED_BACK_MM
    if entry[LEFT] > 0 and is_above_heart and (left_of_cava_mm < -OFF_CAVA_MM or climbs_on_right):
        return "it crosses into the other side's veins"
    descent = course[course[:, DOWN].argmin() :]
    stays_left = (descent[descent[:, DOWN] > 0, LEFT] > CAVA_RADIUS_MM).all()
    is_descending = heading[DOWN] > 2 * abs(heading[LEFT])
    if stays_left and is_descending and tip[DOWN] > 0 and left_of_cava_mm > OFF_CAVA_MM and tip[LEFT] < CENTRAL_MM:
        return "it descends on the left of the mediastinum, as in an artery or a left-sided vena cava"
    return None

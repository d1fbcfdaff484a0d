"""The verdict on an endotracheal tube's depth."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import (
    GOOD,
    NO_TUBE,
    NOT_ASSESSED,
    REVIEWER,
    Assessment,
    Calibration,
    Device,
    Findings,
    Landmark,
    Verdict,
)
from tubeseg.core.findings.assessment import BRONCHIAL, TOO_HIGH, TOO_LOW, Side, height_words
from tubeseg.core.fusion.fuse import DENIED_BELOW
from tubeseg.core.gate import CHILD_REASON, LIKELY_FROM, RULED_OUT_BELOW, claims_of, gated
from tubeseg.core.plugins import DeviceRule
from tubeseg.core.rules.assessing import assess, doubted, fitness_of, indeterminate, landmark_doubts
from tubeseg.core.rules.heights import height_measurement
from tubeseg.core.rules.limits import check_limits
from tubeseg.core.support.errors import UsageError

TIP = "ett_tip"
TRACHEOSTOMY_FROM = 0.4
TRACHEA_LEAN = 0.35  # millimetres sideways per millimetre above the carina
SIDE_FROM_MM = 2.0
GAP_AND_STUB_MM = 20.0  # a side hole's gap in the stripe, and the stub beyond it
# Two intensivists differed by 5.8 mm on the carina (Oliver et al. 2023), so each errs by about 4.
READER = Calibration(alpha_mm=4.0, beta_mm=0.0, gamma=0.0, interval_factor=2.1)


class _Depth(NamedTuple):
    """The distance, its expected error, and the ends of its 90% interval."""

    distance_mm: float
    uncertainty_mm: float
    lowest_mm: float
    highest_mm: float


@dataclass(frozen=True, kw_only=True)
class EttRule(DeviceRule):
    """Judges the vertical distance from the tube's tip down to the carina. In doubt it says ``indeterminate``.

    Attributes
    ----------
    low_mm, high_mm
        An adult's tip belongs between these distances.
    child_low_mm, child_high_mm
        The same for a patient under 16, who gets no verdict until both are set.
    high_margin_mm
        How far above the high limit the 90% interval of a ``good`` tube may reach.
    widest_interval_mm
        A 90% interval wider than this means nothing.
    sideways_mm
        How far to one side of the carina a tip level with it may lie. The allowance grows with
        distance, for tilted films and for the bronchi.
    absent_below, present_from
        There is no tube when every stage scores one below the first, and surely one when the
        stages' mean reaches the second and none denies it.
    """

    name = "ett"
    title = "ETT depth"
    verdicts = (BRONCHIAL, TOO_LOW, TOO_HIGH, GOOD, NO_TUBE)
    needs_spacing = False
    needs_tip = False
    judges_children = True

    low_mm: float = 20.0
    high_mm: float = 70.0
    child_low_mm: float | None = None
    child_high_mm: float | None = None
    high_margin_mm: float = 5.0
    widest_interval_mm: float = 50.0
    sideways_mm: float = 20.0
    absent_below: float = DENIED_BELOW
    present_from: float = 0.6

    def __post_init__(self) -> None:
        check_limits(self)
        if (self.child_low_mm is None) != (self.child_high_mm is None):
            raise UsageError("set child_low_mm and child_high_mm together")
        if self.low_mm >= self.high_mm or (self.child_low_mm or 0) > (self.child_high_mm or 0):
            raise UsageError("the low limit must be below the high limit")

    def __call__(self, film: Radiograph, findings: Findings) -> Assessment:
        """Put `findings` through the gate, and judge its tube."""
        return assess(self, film, gated(replace(findings, spacing=film.spacing, claims=claims_of(film))))[0]

    def judge(self, device: Device, findings: Findings) -> Assessment:
        return self._judge(findings, trace=device)

    def judge_untraced(self, findings: Findings) -> Assessment:
        return self._judge(findings, trace=None)

    def _judge(self, findings: Findings, trace: Device | None) -> Assessment:
        if not fitness_of(findings).chest_in_view:
            return indeterminate(self.name, "the chest is out of view")
        scores = _presence_scores(findings)
        if scores and max(scores) < self.absent_below:
            return Assessment(self.name, NO_TUBE.name)

        doubts = [*self._tube_doubts(findings, scores), *self._measuring_doubts(findings)]
        is_likely = bool(scores) and _mean(scores) >= min(LIKELY_FROM, self.present_from)
        can_measure = TIP in findings.landmarks and "carina" in findings.landmarks and findings.trusted_spacing
        if not (is_likely and can_measure):
            return indeterminate(self.name, *doubts)
        measured = self._measure(findings)
        if measured.distance_mm is None or measured.uncertainty_mm is None or measured.interval_mm is None:
            return doubted(measured, *doubts, "the detector is not calibrated: run tubeseg calibrate")
        if doubts:
            return doubted(measured, *doubts)

        depth = _Depth(measured.distance_mm, measured.uncertainty_mm, *measured.interval_mm)
        return self._misplacement(measured, depth, findings) or self._if_proven(measured, depth, findings, trace)

    def _range_mm(self, findings: Findings) -> tuple[float, float]:
        is_child = fitness_of(findings).age_group == "child"
        if is_child and self.child_low_mm is not None and self.child_high_mm is not None:
            return self.child_low_mm, self.child_high_mm
        return self.low_mm, self.high_mm

    def _tube_doubts(self, findings: Findings, scores: list[float]) -> list[str]:
        if not scores:
            return ["no stage looked for a tube"]
        if min(scores) < max(DENIED_BELOW, self.absent_below) and max(scores) >= self.present_from:
            return ["the stages disagree about whether there is a tube"]
        if _mean(scores) < self.present_from:
            return ["unsure that there is a tube"]
        if any(score >= TRACHEOSTOMY_FROM for score in findings.scores("tracheostomy").values()):
            return ["the tube may be a tracheostomy"]
        if TIP not in findings.landmarks:
            return ["the tube's tip was not found"]
        if _is_denied(findings, "ett_course"):
            return ["no tube runs up from the tip"]
        if _is_denied(findings, TIP):
            return ["the stages disagree about where the tube ends"]
        return []

    def _measuring_doubts(self, findings: Findings) -> list[str]:
        fitness = fitness_of(findings)
        doubts = landmark_doubts(findings, ["carina"])
        if fitness.spacing_problem:
            doubts.append(fitness.spacing_problem)
        elif TIP in findings.landmarks and "carina" in findings.landmarks:
            below_mm, left_mm = _from_carina_mm(findings)
            allowance_mm = self.sideways_mm + (below_mm if below_mm > 0 else -TRACHEA_LEAN * below_mm)
            if abs(left_mm) > allowance_mm:
                doubts.append(f"the tip lies {abs(left_mm) * fitness.scale:.0f} mm to one side of the trachea")
        if fitness.age_group == "child" and self.child_low_mm is None:
            doubts.append(CHILD_REASON)
        return doubts

    def _measure(self, findings: Findings) -> Assessment:
        """The numbers, with no verdict yet. A child's errors are an adult's, scaled to the body."""
        tip, carina = findings.landmarks[TIP], findings.landmarks["carina"]
        height = height_measurement(tip.point, "carina", findings)
        calibration = READER if _by_reviewer(tip) and _by_reviewer(carina) else findings.calibration
        if calibration is None or height.value_mm is None:
            return Assessment(self.name, NOT_ASSESSED.name, height.value_mm, measurements=(height,))

        scale = fitness_of(findings).scale
        bias_mm = calibration.bias_for(tip=not _by_reviewer(tip), carina=not _by_reviewer(carina))
        distance_mm = height.value_mm - bias_mm * scale
        uncertainty_mm = float(calibration.uncertainty_mm(min(tip.confidence, carina.confidence))) * scale
        reach_mm = uncertainty_mm * calibration.interval_factor
        interval_mm = (distance_mm - reach_mm, distance_mm + reach_mm)
        words = height_words(distance_mm, "the carina", uncertainty_mm, interval_mm)
        height = replace(height, value_mm=distance_mm, words=words)
        return Assessment(
            self.name, NOT_ASSESSED.name, distance_mm, uncertainty_mm, interval_mm, measurements=(height,)
        )

    def _misplacement(self, measured: Assessment, depth: _Depth, findings: Findings) -> Assessment | None:
        """CarinaNet's rule, which counts the expected error against the tube, at both limits."""
        low_mm, high_mm = self._range_mm(findings)
        move_mm = depth.distance_mm - (low_mm + high_mm) / 2
        action = "advance" if move_mm > 0 else "withdraw"
        advice = f"{action} it by about {abs(move_mm):.0f} mm to reach the middle of the range"

        def alarm(verdict: Verdict, *reasons: str) -> Assessment:
            return replace(measured, verdict=verdict.name, reasons=(*reasons, advice), move_mm=move_mm)

        if depth.distance_mm <= 0:
            side = _bronchus(findings)
            where = f"the tip is in the {side} main bronchus" if side else "the tip is at the carina, on neither side"
            return replace(alarm(BRONCHIAL, where), side=side)
        if depth.distance_mm < low_mm:
            return alarm(TOO_LOW)
        if depth.distance_mm - depth.uncertainty_mm < low_mm:
            return alarm(TOO_LOW, f"the distance is over {low_mm:g} mm, but by less than its uncertainty")
        if depth.distance_mm > high_mm:
            return alarm(TOO_HIGH)
        if depth.distance_mm + depth.uncertainty_mm > high_mm:
            return alarm(TOO_HIGH, f"the distance is under {high_mm:g} mm, but by less than its uncertainty")
        return None

    def _if_proven(self, measured: Assessment, depth: _Depth, findings: Findings, trace: Device | None) -> Assessment:
        """``good``, if nothing is left that speaks against it."""
        low_mm, high_mm = self._range_mm(findings)
        scale = fitness_of(findings).scale
        highest_mm = high_mm + self.high_margin_mm * scale
        if depth.lowest_mm < low_mm:
            return doubted(measured, f"the 90% interval reaches below {low_mm:g} mm")
        if depth.highest_mm > highest_mm:
            return doubted(measured, f"the 90% interval reaches above {highest_mm:.0f} mm")
        if depth.highest_mm - depth.lowest_mm > self.widest_interval_mm * scale:
            return doubted(measured, "the 90% interval is too wide to mean anything")
        lowest_stub_mm = depth.distance_mm - GAP_AND_STUB_MM * scale - depth.uncertainty_mm
        if lowest_stub_mm < low_mm and _may_have_stub(findings):
            return doubted(measured, "the tube may go on past a gap in its stripe, and would then be too low")
        if trace is None and not findings.scores("ett_course"):
            return doubted(measured, "no stage checked that a tube runs up from the tip")
        if trace is not None:
            further_mm = (trace.tip.row - findings.landmarks[TIP].row) * findings.adult_mm[0] * scale
            if depth.distance_mm - further_mm - depth.uncertainty_mm < low_mm:
                return doubted(measured, f"the traced tube runs on {further_mm:.0f} mm beyond the tip")
        return replace(measured, verdict=GOOD.name)


def _presence_scores(findings: Findings) -> list[float]:
    scores = list(findings.scores("ett").values())
    if not scores and TIP in findings.landmarks:
        return [findings.landmarks[TIP].confidence]
    return scores


def _mean(scores: list[float]) -> float:
    return sum(scores) / len(scores)


def _is_denied(findings: Findings, claim: str) -> bool:
    return any(score < DENIED_BELOW for score in findings.scores(claim).values())


def _may_have_stub(findings: Findings) -> bool:
    return any(score >= RULED_OUT_BELOW for score in findings.scores("ett_stub").values())


def _by_reviewer(landmark: Landmark) -> bool:
    return landmark.found_by == REVIEWER


def _from_carina_mm(findings: Findings) -> tuple[float, float]:
    """The tip's place in an adult's (down, left) millimetres."""
    tip, carina = findings.landmarks[TIP], findings.landmarks["carina"]
    row_mm, col_mm = findings.adult_mm.tolist()
    return (tip.row - carina.row) * row_mm, (tip.col - carina.col) * col_mm


def _bronchus(findings: Findings) -> Side | None:
    """The patient's left is the picture's right."""
    _, left_mm = _from_carina_mm(findings)
    if abs(left_mm) < SIDE_FROM_MM:
        return None
    return "left" if left_mm > 0 else "right"

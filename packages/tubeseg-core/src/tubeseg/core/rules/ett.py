"""The verdict on an endotracheal tube's depth."""

from dataclasses import dataclass, replace
from typing import ClassVar

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Assessment, Findings
from tubeseg.core.support.errors import UsageError
from tubeseg.core.support.files import finite

NOT_FRONTAL = (
    "LL",
    "RL",
    "LAT",
    "LATERAL",
    "XTABLE LATERAL",
    "LLD",
    "RLD",
    "LLO",
    "RLO",
    "LAO",
    "RAO",
    "LPO",
    "RPO",
)
NOT_CHEST = (
    *("SKULL", "HEAD", "BREAST", "PELVIS", "HIP", "EXTREMITY"),
    *("ARM", "ELBOW", "WRIST", "HAND", "LEG", "KNEE", "ANKLE", "FOOT"),
)


@dataclass(frozen=True, kw_only=True)
class EttRule:
    """Judges the vertical distance from the tube's tip down to the carina. In doubt it says ``indeterminate``.

    Attributes
    ----------
    low_mm, high_mm
        An adult's tip belongs between these distances.
    child_low_mm, child_high_mm
        The same for a patient known to be under 16, who gets no verdict until both are set.
    widest_interval_mm
        A 90% interval wider than this means nothing.
    sideways_mm
        How far to one side of the carina a tip level with it may lie. The allowance grows with
        distance, for tilted films and for the bronchi.
    absent_below, present_from
        There is no tube when every stage scores one below the first, and surely one when the
        stages' mean reaches the second and none is below the first.
    """

    name: ClassVar[str] = "ett"
    low_mm: float = 20.0
    high_mm: float = 70.0
    child_low_mm: float | None = None
    child_high_mm: float | None = None
    widest_interval_mm: float = 50.0
    sideways_mm: float = 20.0
    absent_below: float = 0.3
    present_from: float = 0.6

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and finite(value) < 0:
                raise UsageError(f"the limit {name} must not be negative")
        if (self.child_low_mm is None) != (self.child_high_mm is None):
            raise UsageError("set child_low_mm and child_high_mm together")
        if self.low_mm >= self.high_mm or (self.child_low_mm or 0) > (self.child_high_mm or 0):
            raise UsageError("the low limit must be below the high limit")

    def __call__(self, film: Radiograph, findings: Findings) -> Assessment:
        if unfit := (*findings.unfit, *_unfit_by_header(film)):
            return Assessment(self.name, "indeterminate", reasons=unfit)
        scores = findings.scores("ett")
        if not scores and "ett_tip" in findings.landmarks:
            scores = {"landmarks": findings.landmarks["ett_tip"].confidence}
        if scores and max(scores.values()) < self.absent_below:
            return Assessment(self.name, "no_tube")

        measured = _measure(film, findings)
        reasons = (*self._tube_doubts(findings, scores), *self._measuring_doubts(film, findings))
        distance, doubt, interval = measured.distance_mm, measured.uncertainty_mm, measured.interval_mm
        if reasons or distance is None or doubt is None or interval is None:
            return replace(measured, reasons=reasons or measured.reasons)

        low, high = self.low_mm, self.high_mm
        if film.is_child and self.child_low_mm is not None and self.child_high_mm is not None:
            low, high = self.child_low_mm, self.child_high_mm
        if distance <= 0:
            verdict = "bronchial"
        elif distance - doubt < low:
            verdict = "too_low"
        elif distance > high:
            verdict = "too_high"
        elif interval[0] < low:
            return replace(measured, reasons=(f"the 90% interval reaches below {low:g} mm",))
        elif interval[1] - interval[0] > self.widest_interval_mm:
            return replace(measured, reasons=("the 90% interval is too wide to mean anything",))
        else:
            verdict = "good"
        return replace(measured, verdict=verdict, reasons=())

    def _tube_doubts(self, findings: Findings, scores: dict[str, float]) -> list[str]:
        if not scores:
            return ["no stage looked for a tube"]
        if min(scores.values()) < self.absent_below and max(scores.values()) >= self.present_from:
            return ["the stages disagree about whether there is a tube"]
        if sum(scores.values()) / len(scores) < self.present_from:
            return ["unsure that there is a tube"]
        if max(findings.scores("tracheostomy").values(), default=0) >= 0.4:
            return ["the tube may be a tracheostomy"]
        if "ett_tip" not in findings.landmarks:
            return ["the tube's tip was not found"]
        if max(findings.scores("ett_course").values(), default=1) < self.absent_below:
            return ["no tube runs up from the tip"]
        if min(findings.scores("ett_tip").values(), default=1) < self.absent_below:
            return ["the stages disagree about where the tube ends"]
        return []

    def _measuring_doubts(self, film: Radiograph, findings: Findings) -> list[str]:
        tip, carina = findings.landmarks.get("ett_tip"), findings.landmarks.get("carina")
        reasons = [] if carina else ["the carina was not found"]
        if film.spacing_problem:
            reasons.append(film.spacing_problem)
        elif tip and carina and film.spacing:
            above, aside = (
                (carina.row - tip.row) * film.spacing.row_mm,
                abs(carina.col - tip.col) * film.spacing.col_mm,
            )
            if aside > self.sideways_mm + (0.35 * above if above > 0 else -above):
                reasons.append(f"the tip lies {aside:.0f} mm to one side of the trachea")
        if film.is_child and self.child_low_mm is None:
            reasons.append("the patient is a child, and the adult limits do not apply")
        elif film.age_years is None and max(findings.scores("child").values(), default=0) >= 0.5:
            reasons.append("the film looks like an infant's or a small child's, and the adult limits do not apply")
        return reasons


def _unfit_by_header(film: Radiograph) -> list[str]:
    reasons = []
    if (film.view or "").upper() in NOT_FRONTAL:
        reasons.append(f"not an upright frontal view: the header says {film.view}")
    if (film.body_part or "").upper() in NOT_CHEST:
        reasons.append(f"not a chest: the header says {film.body_part}")
    return reasons


def _measure(film: Radiograph, findings: Findings) -> Assessment:
    """The numbers that can be given, with no verdict yet."""
    tip, carina = findings.landmarks.get("ett_tip"), findings.landmarks.get("carina")
    blank = Assessment("ett", "indeterminate", reasons=("the detector is not calibrated: run tubeseg calibrate",))
    if not (tip and carina and film.spacing) or film.spacing_problem:
        return blank
    distance = (carina.row - tip.row) * film.spacing.row_mm
    if findings.calibration is None:
        return replace(blank, distance_mm=distance)
    doubt = float(findings.calibration.uncertainty_mm(min(tip.confidence, carina.confidence)))
    reach = doubt * findings.calibration.interval_factor
    return replace(blank, distance_mm=distance, uncertainty_mm=doubt, interval_mm=(distance - reach, distance + reach))

"""How findings are put into words and colours, the same in every report."""

from typing import NamedTuple

from tubeseg.core.devices import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import Assessment, Findings
from tubeseg.core.plugins import installed

DISCLAIMER = "For research, not a medical device."
LANDMARK_COLOURS = {"ett_tip": "#00d8ff", "carina": "#ffe14d"}


class Verdict(NamedTuple):
    """A verdict's words, its colour, and its place in triage, where 0 is first."""

    words: str
    colour: str
    priority: int


UNREAD = Verdict("not read", "#565d68", 3)
NOT_ASSESSED = Verdict("position not assessed", "#2b5f9e", 5)
VERDICTS = {
    "bronchial": Verdict("in a bronchus", "#b3121f", 0),
    "too_low": Verdict("too low", "#c9302c", 1),
    "too_high": Verdict("too high", "#b35a00", 2),
    "indeterminate": Verdict("indeterminate", "#565d68", 4),
    "good": Verdict("good", "#1c7a3e", 6),
    "no_tube": Verdict("no tube seen", "#35414f", 7),
}


def verdict_style(name: str) -> Verdict:
    """A plugin's own verdict is taken to need attention."""
    return VERDICTS.get(name) or VERDICTS["too_high"]._replace(words=name.replace("_", " "))


def device_type(name: str) -> DeviceType:
    """The registered type, or ``catheter`` for one whose plugin is not installed."""
    return installed().device_types.get(name) or installed().device_types[UNKNOWN_TYPE]


def device_title(name: str) -> str:
    """A type's name in reports."""
    return device_type(name).title if name in installed().device_types else name.capitalize()


def unassessed(findings: Findings) -> list[str]:
    """The types of the devices that no rule judged, one entry per device."""
    return [device.type for device in findings.devices if findings.assessment(device.type) is None]


def urgency(findings: Findings) -> Verdict:
    """The most pressing thing about a film."""
    styles = [verdict_style(assessment.verdict) for assessment in findings.assessments]
    styles += [UNREAD] * bool(findings.error) + [NOT_ASSESSED] * bool(unassessed(findings))
    return min(styles, key=lambda style: style.priority, default=VERDICTS["indeterminate"])


def headline(assessment: Assessment) -> str:
    """Such as "ETT depth: too low"."""
    subject = "ETT depth" if assessment.device == "ett" else device_title(assessment.device)
    return f"{subject}: {verdict_style(assessment.verdict).words}"


def distance_words(assessment: Assessment) -> str:
    """Such as "42 ± 5 mm", unsigned; empty if nothing was measured."""
    if assessment.distance_mm is None:
        return ""
    doubt = "" if assessment.uncertainty_mm is None else f" ± {assessment.uncertainty_mm:.0f}"
    return f"{abs(assessment.distance_mm):.0f}{doubt} mm"


def measurement(assessment: Assessment) -> str:
    """Such as "Tip 42 ± 5 mm above the carina (90% interval 31 to 53 mm)"."""
    if assessment.distance_mm is None or assessment.device != "ett":
        return distance_words(assessment)
    side = "above" if assessment.distance_mm > 0 else "below"
    interval = " (90% interval {:.0f} to {:.0f} mm)".format(*assessment.interval_mm) if assessment.interval_mm else ""
    return f"Tip {distance_words(assessment)} {side} the carina{interval}"


def sentences(*parts: str) -> str:
    """Join the parts that are not empty as sentences."""
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts if part)


def draft_report(findings: Findings) -> str:
    """A few sentences for a person to check and edit."""
    if findings.error:
        return sentences(f"Not read: {findings.error}")
    parts = [part for found in findings.assessments for part in (headline(found), measurement(found), *found.reasons)]
    others = unassessed(findings)
    for name in dict.fromkeys(others):
        count = f" ({others.count(name)})" if others.count(name) > 1 else ""
        parts.append(f"{device_title(name)}{count}: {NOT_ASSESSED.words}")
    return sentences(*parts)

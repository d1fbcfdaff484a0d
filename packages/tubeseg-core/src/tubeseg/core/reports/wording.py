"""How findings are put into words and colours, the same in every report."""

from typing import NamedTuple

from tubeseg.core.devices import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import NOT_ASSESSED, Assessment, Device, Findings, Urgency
from tubeseg.core.plugins import installed

DISCLAIMER = "For research, not a medical device."
REVIEWED = "Reviewed"
ANATOMY_COLOUR = "#ffe14d"
URGENCY_COLOURS = {
    Urgency.CRITICAL: "#b3121f",
    Urgency.URGENT: "#c9302c",
    Urgency.HIGH: "#b35a00",
    Urgency.UNREAD: "#565d68",
    Urgency.UNSURE: "#565d68",
    Urgency.LOW: "#2b5f9e",
    Urgency.FINE: "#1c7a3e",
    Urgency.ABSENT: "#35414f",
}
END_WORDS = {"tip": "tip", "leaves_film": "leaves the film", "lost": "lost here, may go on", "unstated": "trace ends"}


class Status(NamedTuple):
    """What a report says of one device, or of a film that has nothing else to show.

    `number` tells apart the devices of one type, and `details` are its measurements and reasons.
    """

    subject: str
    words: str
    rank: tuple[Urgency, float]
    number: str = ""
    details: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """Such as "Venous line 2: too deep". A verdict never stands without its subject."""
        return f"{self.subject}{self.number}: {self.words}"

    @property
    def urgency(self) -> Urgency:
        return self.rank[0]

    @property
    def colour(self) -> str:
        return URGENCY_COLOURS[self.urgency]


def device_type(name: str) -> DeviceType:
    """The registered type, or the unknown type for one whose plugin is not installed."""
    return installed().device_types.get(name) or installed().device_types[UNKNOWN_TYPE]


def is_for_infants(name: str) -> bool:
    """Whether only infants have this type of device."""
    return device_type(name).infant_share > 0 and not device_type(name).adult_share


def device_title(name: str) -> str:
    """A type's name in reports."""
    return device_type(name).title if name in installed().device_types else name.replace("_", " ").capitalize()


def device_name(findings: Findings, device: Device) -> str:
    """Its type's title, with a number if the film has several of that type."""
    return device_title(device.type) + _number(findings, device)


def _number(findings: Findings, device: Device | None) -> str:
    alike = [other for other in findings.devices if device and other.type == device.type]
    return next((f" {n}" for n, other in enumerate(alike, 1) if other is device and len(alike) > 1), "")


def status_of(findings: Findings, assessment: Assessment) -> Status:
    """One assessment, in words."""
    number = _number(findings, findings.device(assessment.device_id))
    details = (*(measured.words for measured in assessment.measurements), *assessment.reasons)
    return Status(assessment.title, assessment.words, assessment.rank, number, details)


def unassessed_status(findings: Findings, device: Device) -> Status:
    """A device that no rule judged, in words."""
    return Status(device_title(device.type), NOT_ASSESSED.words, (NOT_ASSESSED.urgency, 0), _number(findings, device))


def unassessed(findings: Findings) -> list[Device]:
    """The devices that no rule judged."""
    return [device for device in findings.devices if findings.assessment_of(device) is None]


def statuses(findings: Findings) -> list[Status]:
    """All that there is to say of a film, most urgent first. There is always something."""
    if findings.error:
        return [Status("Film", "not read", (Urgency.UNREAD, 0), details=(findings.error,))]
    said = [status_of(findings, assessment) for assessment in findings.assessments]
    said += [unassessed_status(findings, device) for device in unassessed(findings)]
    if not said:
        return [Status("Film", "nothing assessed", (Urgency.UNSURE, 0), details=findings.unfit)]
    return sorted(said, key=lambda status: status.rank)


def film_rank(findings: Findings) -> tuple[Urgency, float, str]:
    """The key that sorts films by their most urgent device, and then by name."""
    return (*statuses(findings)[0].rank, findings.source)


def sentences(*parts: str) -> str:
    """Join the parts that are not empty as sentences."""
    return " ".join(f"{part[0].upper()}{part[1:].removesuffix('.')}." for part in parts if part)


def draft_report(findings: Findings) -> str:
    """A few sentences for a person to check and edit."""
    parts = [part for status in statuses(findings) for part in (status.text, *status.details)]
    return sentences(*parts, REVIEWED if findings.reviewed else "")

"""The lines and points that pictures show of a result, in the film's own pixels."""

from typing import NamedTuple

from tubeseg.core.findings import Findings, Urgency, tip_name
from tubeseg.core.geometry import Point
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording


class Mark(NamedTuple):
    """A point to label: how a device ends there, or with no `end`, a landmark of the anatomy."""

    point: Point
    title: str
    colour: str
    end: str | None = None


def marks(findings: Findings) -> list[Mark]:
    """Each device's end, then the landmarks. A type's tip landmark stands for the end of its only device."""
    landmarks = dict(findings.landmarks)
    found = []
    for name in dict.fromkeys([*installed().device_types, *(device.type for device in findings.devices)]):
        devices = [device for device in findings.devices if device.type == name]
        tip, assessment = landmarks.pop(tip_name(name), None), findings.assessment(name)
        colour = wording.device_type(name).colour
        is_absent = assessment is not None and assessment.urgency == Urgency.ABSENT
        if tip and not is_absent:
            found.append(Mark(tip.point, wording.device_title(name), colour, "tip"))
            if len(devices) == 1:
                continue
        found += [
            Mark(device.tip, wording.device_name(findings, device), colour, device.end or "unstated")
            for device in devices
        ]
    for name, landmark in landmarks.items():
        found.append(Mark(landmark.point, name.replace("_", " "), wording.ANATOMY_COLOUR))
    return found

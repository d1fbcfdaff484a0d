"""Lists each physical line once, and compares its end with its tip's landmark. No trace is ever cut."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tubeseg.core.devices import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import Conflict, Device, Findings, Landmark, tip_name
from tubeseg.core.gate import LIKELY_FROM
from tubeseg.core.geometry import Point, arc_lengths

SAME_POINT_MM = 15.0
FADED_SHORT_MM = 45.0
"""How far short of its tip's landmark a trace may fade, if it does not claim to have reached the tip."""
WHOLLY_FROM = 0.85


@dataclass(frozen=True)
class Trace:
    """A stage's device. `from_tip` if it was traced from another stage's landmark."""

    device: Device
    stage: str
    from_tip: bool


@dataclass
class _Line:
    """One physical line: the trace that is listed, and the others of it."""

    listed: Trace
    others: list[Trace] = field(default_factory=list)


def gap_mm(first: Point, second: Point, findings: Findings) -> float:
    """The distance between two points, were the patient an adult."""
    return float(np.hypot(*(np.subtract(first, second) * findings.adult_mm)))


def merge_traces(findings: Findings, traces: Sequence[Trace], types: Mapping[str, DeviceType]) -> Findings:
    """`findings` with a numbered device for each line, and with the conflicts among the traces."""
    lines: list[_Line] = []
    for trace in sorted(traces, key=lambda trace: _precedence(trace, findings)):
        line = next((line for line in lines if _is_one_line(line.listed, trace, findings, types)), None)
        if line:
            line.others.append(trace)
        else:
            lines.append(_Line(trace))

    type_order = {name: place for place, name in enumerate(types)}
    lines.sort(key=lambda line: (type_order.get(line.listed.device.type, len(types)), line.listed.device.tip))
    devices, conflicts = [], list(findings.conflicts)
    for number, line in enumerate(lines, 1):
        device = replace(line.listed.device, id=f"d{number}")
        conflicts += _conflicts(f"d{number}", line, findings)
        tip = findings.landmarks.get(tip_name(device.type))
        devices.append(_reaching(device, tip, findings) if tip else device)
    return replace(findings, devices=tuple(devices), conflicts=tuple(dict.fromkeys(conflicts)))


def _precedence(trace: Trace, findings: Findings) -> tuple[bool, bool, bool, float, float, str]:
    """Which trace of a line is listed. The smallest is."""
    device = trace.device
    is_untyped = device.type == UNKNOWN_TYPE
    is_unconfirmed = not _is_confirmed(device.type, findings)
    length_px = arc_lengths(device.centerline)[-1]
    return is_untyped, is_unconfirmed, trace.from_tip, -device.confidence, -length_px, trace.stage


def _is_confirmed(device_type: str, findings: Findings) -> bool:
    """Whether the stages' scores say that there is such a device. A trace of it then outranks one of another type."""
    return (findings.presence(device_type) or 0) >= LIKELY_FROM


def _is_one_line(listed: Trace, other: Trace, findings: Findings, types: Mapping[str, DeviceType]) -> bool:
    first, second = listed.device, other.device
    site, other_site = (types[device.type].site if device.type in types else None for device in (first, second))
    if site and site == other_site:
        return True
    if first.type == second.type:
        # One stage's two traces are two lines, even where they share a vein.
        return listed.stage != other.stage and findings.same_line(first, second)
    if second.type == UNKNOWN_TYPE:
        return findings.same_line(first, second)
    # Tubes of two types often run together, as in the neck. They are one only if they do so from end to end.
    return min(findings.overlap(first, second), findings.overlap(second, first)) > WHOLLY_FROM


def _conflicts(device_id: str, line: _Line, findings: Findings) -> Iterator[Conflict]:
    listed = line.listed.device
    ends_differ = "the stages disagree about where the tube ends"
    for trace in (line.listed, *line.others):
        device = trace.device
        tip = findings.landmarks.get(tip_name(device.type))
        if device.type not in (listed.type, UNKNOWN_TYPE):
            if _is_confirmed(listed.type, findings) and not _is_confirmed(device.type, findings):
                continue
            reason = f"one line was taken for both {listed.type} and {device.type}"
            yield Conflict(device_id, reason)
            yield Conflict(tip_name(device.type), reason)
        elif tip:
            if not _ends_at(device, tip.point, findings):
                yield Conflict(tip_name(device.type), ends_differ)
        elif device.type == listed.type and _contradict(listed, device, findings):
            yield Conflict(device_id, ends_differ)


def _contradict(first: Device, second: Device, findings: Findings) -> bool:
    """Whether either trace has a real tip that the other does not end at."""
    pairs = ((first, second), (second, first))
    return any(one.end == "tip" and not _ends_at(other, one.tip, findings) for one, other in pairs)


def _ends_at(device: Device, tip: Point, findings: Findings) -> bool:
    fades_short = device.end != "tip" and _stops_short(device, tip, findings)
    return gap_mm(device.tip, tip, findings) <= (FADED_SHORT_MM if fades_short else SAME_POINT_MM)


def _stops_short(device: Device, tip: Point, findings: Findings) -> bool:
    """Whether `tip` lies ahead of the trace's end, within 45° of its overall direction."""
    heading = (device.centerline[-1] - device.centerline[0]) * findings.adult_mm
    onward = np.subtract(tip, device.tip) * findings.adult_mm
    return bool(heading @ onward > np.cos(np.pi / 4) * np.hypot(*heading) * np.hypot(*onward))


def _reaching(device: Device, tip: Landmark, findings: Findings) -> Device:
    """A trace that stops short of a landmark that it agrees with is drawn on to it."""
    if not _ends_at(device, tip.point, findings):
        return device
    if _stops_short(device, tip.point, findings):
        return replace(device, centerline=np.vstack([device.centerline, tip.point]), end="tip")
    return replace(device, end=device.end or "tip")

"""Applies a reviewer's corrections to findings. Each lifts the doubts that it settles, and no others."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tubeseg.core.devices import DeviceType
from tubeseg.core.findings import REVIEWER, Conflict, Corrections, Device, Findings, Landmark, tip_name
from tubeseg.core.gate import age_band
from tubeseg.core.geometry import Point, Spacing, distances_to

Types = Mapping[str, DeviceType]


def corrected(findings: Findings, corrections: Corrections, types: Types) -> Findings:
    """`findings` as the reviewer sees them. They must then go through the gate and the rules again."""
    if corrections.spacing is not None:
        findings = with_spacing(findings, corrections.spacing)
    if corrections.age_years is not None:
        findings = _without_evidence(with_age(findings, corrections.age_years), "child")
    if corrections.fit is not None:
        findings = _declared_fit(findings, corrections.fit)
    for device_id, device in corrections.devices.items():
        findings = _with_device(findings, device_id, device, types)
    for name, point in corrections.landmarks.items():
        findings = _with_landmark(findings, name, point, types)
    for device_type in corrections.absent:
        findings = _without_type(findings, device_type)
    return replace(findings, reviewed=True)


def with_spacing(findings: Findings, spacing: Spacing) -> Findings:
    """Replace the header's spacing, and the doubts about it."""
    return replace(findings, spacing=spacing, claims=replace(findings.claims, spacing_conflict=None))


def with_age(findings: Findings, years: float) -> Findings:
    """Replace the header's age, and the doubts about it."""
    claims = replace(findings.claims, age=age_band(years), age_placeholder=False, age_conflict=None)
    return replace(findings, claims=claims)


def _declared_fit(findings: Findings, fit: bool) -> Findings:
    if not fit:
        return replace(findings, unfit=("the reviewer says that this is not an upright frontal chest",))
    claims = replace(findings.claims, objections=(), abdomen=False)
    return _without_evidence(replace(findings, unfit=(), claims=claims), "abdomen")


def _with_device(findings: Findings, device_id: str, device: Device | None, types: Types) -> Findings:
    old = findings.device(device_id)
    devices = {listed.id: listed for listed in findings.devices}
    findings = _without_conflicts(findings, device_id)
    if device is None:
        devices.pop(device_id, None)
        findings = replace(findings, devices=tuple(devices.values()))
        return _doubting_tip(findings, old.type) if old else findings

    device = replace(device, id=device_id, found_by=REVIEWER, confidence=1.0, end=device.end or "tip")
    devices[device_id] = device
    findings = replace(findings, devices=tuple(devices.values()))
    if old and old.type != device.type and _has_site(old.type, types):
        findings = _without_type(findings, old.type)
    if not _has_site(device.type, types):
        return findings
    only_one = [listed for listed in findings.devices if listed.type != device.type or listed is device]
    findings = _present(replace(findings, devices=tuple(only_one)), device.type, types)
    return _placed(findings, tip_name(device.type), device.tip if device.end == "tip" else None)


def _with_landmark(findings: Findings, name: str, point: Point | None, types: Types) -> Findings:
    findings = _placed(findings, name, point)
    device_type = next((kind for kind in types if tip_name(kind) == name and _has_site(kind, types)), None)
    if device_type is None or point is None:
        return findings
    devices = [ending_at(device, point) if device.type == device_type else device for device in findings.devices]
    findings = _without_conflicts(findings, *(device.id for device in devices if device.type == device_type))
    return _present(replace(findings, devices=tuple(devices)), device_type, types)


def _placed(findings: Findings, name: str, point: Point | None) -> Findings:
    landmarks = {other: mark for other, mark in findings.landmarks.items() if other != name}
    if point is not None:
        landmarks[name] = Landmark(point[0], point[1], found_by=REVIEWER)
    return _without_conflicts(replace(findings, landmarks=landmarks), name)


def ending_at(device: Device, tip: Point) -> Device:
    """The trace as far as its segment nearest `tip`, and from there to `tip`."""
    line = device.centerline
    gaps = [distances_to(np.array([tip], float), line[start : start + 2])[0] for start in range(len(line) - 1)]
    kept = line[: int(np.argmin(gaps)) + 1]
    return replace(device, centerline=np.vstack([kept, tip]), end="tip", found_by=REVIEWER, confidence=1.0)


def _present(findings: Findings, device_type: str, types: Types) -> Findings:
    """There is such a tube, and so no other in its site."""
    for rival, kind in types.items():
        if rival != device_type and kind.site == types[device_type].site:
            findings = _without_type(findings, rival)
    course = f"{device_type}_course"
    findings = _without_evidence(findings, device_type, course, f"{device_type}_stub", tip_name(device_type))
    return findings.with_evidence({f"{device_type}.{REVIEWER}": 1.0, f"{course}.{REVIEWER}": 1.0})


def _without_type(findings: Findings, device_type: str) -> Findings:
    devices = tuple(device for device in findings.devices if device.type != device_type)
    findings = _placed(replace(findings, devices=devices), tip_name(device_type), None)
    return _without_evidence(findings, device_type).with_evidence({f"{device_type}.{REVIEWER}": 0.0})


def _doubting_tip(findings: Findings, device_type: str) -> Findings:
    """Deleting a tube's trace does not say that there is no tube, nor that its tip's landmark is right."""
    if tip_name(device_type) not in findings.landmarks:
        return findings
    conflict = Conflict(tip_name(device_type), "the reviewer deleted the tube's trace, and left its tip")
    return replace(findings, conflicts=(*findings.conflicts, conflict))


def _has_site(device_type: str, types: Types) -> bool:
    return device_type in types and types[device_type].site is not None


def _without_evidence(findings: Findings, *claims: str) -> Findings:
    evidence = {key: score for key, score in findings.evidence.items() if key.partition(".")[0] not in claims}
    return replace(findings, evidence=evidence)


def _without_conflicts(findings: Findings, *subjects: str | None) -> Findings:
    conflicts = tuple(conflict for conflict in findings.conflicts if conflict.about not in subjects)
    return replace(findings, conflicts=conflicts)

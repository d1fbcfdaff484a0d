"""Reads results of release 0.1.0, which had no ids, measurements, calibration or claims."""

from collections.abc import Mapping
from typing import Any

from tubeseg.core.findings.assessment import Measurement, height_words
from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.geometry import Point

MIDDLE_OF_RANGE_MM = 45.0
HEADER_REASONS = ("not an upright frontal view: the header", "not a chest: the header")


def upgraded(record: Mapping[str, Any]) -> dict[str, Any]:
    """The line with the keys that have been added since, as far as its own keys imply them."""
    devices = [{"id": f"d{number}", **device} for number, device in enumerate(record.get("devices", ()), 1)]
    assessments = [_with_device_id(found, devices) for found in record.get("assessments", ())]
    line = {**record, "devices": devices, "assessments": assessments}
    for index, found in enumerate(assessments):
        if found["device"] == "ett":
            assessments[index] = _ett_keys(found, record.get("landmarks", {})) | found
            line.setdefault("calibration", _calibration(found))
            line["claims"] = _claims(found.get("reasons", ()))
    return line


def _with_device_id(assessment: Mapping[str, Any], devices: list[dict[str, Any]]) -> dict[str, Any]:
    ids = [device["id"] for device in devices if device["type"] == assessment["device"]]
    return {"device_id": ids[0] if len(ids) == 1 else None, **assessment}


def _ett_keys(assessment: Mapping[str, Any], landmarks: Mapping[str, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {"title": "ETT depth"}
    distance_mm = assessment.get("distance_mm")
    if distance_mm is None:
        return keys
    marks = (landmarks.get("ett_tip"), landmarks.get("carina"))
    tip, carina = (Point(mark["row"], mark["col"]) if mark else None for mark in marks)
    words = height_words(distance_mm, "the carina", assessment.get("uncertainty_mm"), assessment.get("interval_mm"))
    measured = Measurement("above_carina", "Height of the tip above the carina", distance_mm, words, tip, carina)
    keys["measurements"] = [measured.to_dict()]
    if assessment["verdict"] in ("bronchial", "too_low", "too_high"):
        keys["move_mm"] = distance_mm - MIDDLE_OF_RANGE_MM
    return keys


def _calibration(assessment: Mapping[str, Any]) -> dict[str, Any] | None:
    """A flat error model that gives the stored uncertainty and interval again."""
    uncertainty_mm, interval_mm = assessment.get("uncertainty_mm"), assessment.get("interval_mm")
    if not uncertainty_mm or not interval_mm or interval_mm[1] <= interval_mm[0]:
        return None
    reach_mm = (interval_mm[1] - interval_mm[0]) / 2
    return Calibration(uncertainty_mm, 0, 0, reach_mm / uncertainty_mm).to_dict()


def _claims(reasons: list[str]) -> dict[str, Any]:
    """What the header said is known only from the ETT's reasons."""
    is_child = any(reason.startswith("the patient is a child") for reason in reasons)
    objections = [reason for reason in reasons if reason.startswith(HEADER_REASONS)]
    return {"age": "child" if is_child else None, "objections": objections}

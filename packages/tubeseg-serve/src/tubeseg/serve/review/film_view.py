"""What the page shows of one film, as JSON."""

from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any

from tubeseg.core.findings import REVIEWER, Device, Findings, Urgency, tip_name
from tubeseg.core.folder import Given
from tubeseg.core.patients import compare
from tubeseg.core.plugins import installed
from tubeseg.core.reports import wording
from tubeseg.serve.review.landmarks import TITLES, landmark_colour, landmark_title
from tubeseg.serve.review.reviews import Review, Reviews

ENDS = {"tip": "Tip seen", "lost": "Lost", "leaves_film": "Leaves film"}
IDENTIFIERS = {"patient_id": "Patient ID", "accession_number": "Accession", "study_date": "Study date"}
HOURS_SHOWN_AS_DAYS = 72


def choices() -> dict[str, Any]:
    """The entries of the page's menus."""
    types = installed().device_types.values()
    return {
        "types": [{"name": kind.name, "title": kind.title, "colour": kind.colour} for kind in types],
        "landmarks": [{"name": name, "title": title} for name, title in TITLES.items()],
        "ends": [{"name": name, "title": title} for name, title in ENDS.items()],
    }


def film_view(reviews: Reviews, review: Review) -> dict[str, Any]:
    """The corrected result, in words and in shapes."""
    findings, history = review.findings, review.history
    previous = reviews.previous(review)
    given_age = history.corrections.age_years if history.corrections else None
    return {
        "id": review.id,
        "revision": review.revision,
        "source": findings.source,
        "name": short_name(findings.source),
        "about": _about(review),
        "warnings": [*findings.warnings, *history.warnings],
        "status": history.status,
        "can_undo": history.can_undo,
        "can_redo": history.can_redo,
        "verdicts": _verdicts(review),
        "landmarks": _landmarks(findings),
        "devices": [_device(findings, device) for device in findings.devices],
        "rulers": _rulers(findings),
        "spacing": findings.spacing and asdict(findings.spacing),
        "spacing_problem": findings.fitness and wording.sentences(findings.fitness.spacing_problem or ""),
        "given_age_years": Given(age_years=given_age).over(Given.of(review.record)).age_years,
        "is_unfit": bool(findings.unfit),
        "previous": previous and {"id": previous.id, "caption": _how_much_earlier(review)},
        "changes": changes_since(previous, review),
        "outputs": list(findings.files),
    }


def short_name(source: str) -> str:
    """A film's name and its folder's, since many archives give every film the same name."""
    return "/".join(PureWindowsPath(source).parts[-2:]).lstrip("\\/") or source


def changes_since(previous: Review | None, review: Review) -> list[str]:
    """A phrase for each device that is new, gone or has moved."""
    if previous is None:
        return []
    changes = compare(previous.findings, review.findings)
    return [change.words(wording.device_title(change.device)) for change in changes]


def patient_words(patient: Any) -> str:
    """Such as "Patient 4fk2 · film 3"."""
    if not patient:
        return ""
    order = f" · film {patient['order']}" if patient.get("order") else ""
    return f"Patient {patient['pseudonym']}{order}"


def _about(review: Review) -> list[str]:
    identifiers = review.record.get("identifiers") or {}
    lines = [f"{title} {identifiers[key]}" for key, title in IDENTIFIERS.items() if identifiers.get(key)]
    return [patient_words(review.patient), *lines]


def _how_much_earlier(review: Review) -> str:
    hours = review.patient.get("hours_since_previous")
    if hours is None:
        return "Previous film"
    return f"{hours / 24:.0f} days earlier" if hours >= HOURS_SHOWN_AS_DAYS else f"{round(hours, 1):g} h earlier"


def _verdicts(review: Review) -> list[dict[str, Any]]:
    """Each verdict, with the model's own where the review has changed it."""
    models = {(status.subject, status.number): status for status in wording.statuses(review.model)}
    verdicts = []
    for status in wording.statuses(review.findings):
        model = models.get((status.subject, status.number))
        has_changed = model and model.words != status.words
        verdicts.append(
            {
                "headline": status.text,
                "urgency": status.urgency.name.lower(),
                "sentences": [wording.sentences(detail) for detail in status.details if detail],
                "model_said": model.words if model and has_changed else None,
            }
        )
    return verdicts


def _landmarks(findings: Findings) -> list[dict[str, Any]]:
    absent = {tip_name(found.device) for found in findings.assessments if found.urgency == Urgency.ABSENT}
    return [
        {
            "name": name,
            "title": landmark_title(name),
            "colour": landmark_colour(name),
            "point": landmark.point,
            "by_reviewer": landmark.found_by == REVIEWER,
        }
        for name, landmark in findings.landmarks.items()
        if name not in absent
    ]


def _device(findings: Findings, device: Device) -> dict[str, Any]:
    title = wording.device_name(findings, device)
    is_only_one = sum(other.type == device.type for other in findings.devices) == 1
    return {
        "id": device.id,
        "type": device.type,
        "title": title,
        "number": title.removeprefix(wording.device_title(device.type)).strip(),
        "label": f"{title} ({ENDS[device.end].lower()})" if device.end and device.end != "tip" else title,
        "colour": wording.device_type(device.type).colour,
        "end": device.end,
        "centerline": device.centerline.tolist(),
        "tip_is_landmark": is_only_one and tip_name(device.type) in findings.landmarks,
    }


def _rulers(findings: Findings) -> list[dict[str, Any]]:
    """The first measurement of each device, where that is a vertical gap."""
    firsts = [found.measurements[0] for found in findings.assessments if found.measurements]
    return [
        {"start": measured.start, "end": measured.end, "label": f"{abs(measured.value_mm):.0f} mm"}
        for measured in firsts
        if measured.start and measured.end and measured.value_mm is not None and not measured.along_device
    ]

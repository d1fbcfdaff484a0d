"""Reviewed films as a label file."""

import os
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from tubeseg.core.findings import REVIEWER
from tubeseg.core.folder import Given
from tubeseg.core.labels import Label
from tubeseg.core.support import json_lines
from tubeseg.core.support.errors import TubesegError, TubesegWarning
from tubeseg.serve.review.landmarks import ANATOMY
from tubeseg.serve.review.reviews import Review, Reviews, UnknownFilm


@dataclass(frozen=True)
class LabelFile:
    """The file's bytes, and a sentence on what it holds."""

    content: bytes
    summary: str


def label_file(reviews: Reviews, relative_to: Path | None = None) -> LabelFile:
    """Label every reviewed film. Films are named from the folder `relative_to`, or else by absolute paths."""
    lines: list[bytes] = []
    counts: Counter[str] = Counter()
    for film_id in sorted(reviews.store.versions()):
        try:
            review = reviews.get(film_id)
        except UnknownFilm:
            warnings.warn(f"{film_id} is left out: its file was replaced after its review", TubesegWarning, 2)
            continue
        if review.history.status is None:
            continue
        if review.findings.unfit:
            counts["left out as no upright frontal chest"] += 1
            continue
        path = reviews.folder.film_path(review.record)
        if path is None:
            raise TubesegError(f"{review.record['source']} has moved or changed: run analyze on it to find it again")
        lines.append(json_lines.encode(label_of(review, _name(path, relative_to)).to_dict()))
        is_accepted = review.history.status == "accepted"
        counts["accepted" if is_accepted else "corrected but not accepted, so with only the reviewer's own marks"] += 1
    if not lines:
        raise TubesegError("No film has been reviewed yet: correct or accept one first.")
    return LabelFile(b"".join(lines), "; ".join(f"{count} {kind}" for kind, count in counts.items()) + ".")


def label_of(review: Review, image: str) -> Label:
    """Every mark of an accepted film is a label. On any other film, only what the reviewer placed or said is."""
    findings, corrections = review.findings, review.history.corrections
    assert corrections is not None
    points = {
        name: landmark.point
        for name, landmark in findings.landmarks.items()
        if corrections.accepted or landmark.found_by == REVIEWER
    }
    anatomy = {name: point for name, point in points.items() if name in ANATOMY}
    devices = tuple(replace(device, confidence=1.0, id=None, width_px=None) for device in findings.devices)
    given = Given(corrections.spacing, corrections.age_years).over(Given.of(review.record))
    airway_tube = _airway_tube(review)
    is_traced = corrections.accepted and _every_tube_is_traced(review, airway_tube)
    return Label(
        image=image,
        patient=review.patient.get("pseudonym"),
        shape=findings.shape,
        spacing=findings.trusted_spacing or given.spacing,
        age_years=given.age_years,
        airway_tube=airway_tube,
        ett_tip=points.get("ett_tip") if airway_tube == "ett" else None,
        carina=points.get("carina"),
        # In a label, a landmark with no key lies outside the film. So a part of the set would mislead.
        landmarks=anatomy if corrections.accepted and anatomy else None,
        devices=devices if is_traced else None,
        columns={"review": review.history.status},
    )


def _airway_tube(review: Review) -> str | None:
    """What the reviewer has vouched for. A film that was accepted with the tube in doubt says nothing."""
    findings, corrections = review.findings, review.history.corrections
    assert corrections is not None
    tip = findings.landmarks.get("ett_tip")
    if tip and tip.found_by == REVIEWER:
        return "ett"
    if not corrections.accepted:
        return None  # "no ETT" leaves open whether there is a tracheostomy
    marked = {device.type for device in findings.devices} | {name.removesuffix("_tip") for name in findings.landmarks}
    assessment = findings.assessment("ett")
    if assessment is None:
        return None
    if assessment.verdict == "no_tube":
        return "tracheostomy" if "tracheostomy" in marked else "none"
    tubes = marked & {"ett", "tracheostomy"}
    return tubes.pop() if len(tubes) == 1 else None


def _every_tube_is_traced(review: Review, airway_tube: str | None) -> bool:
    """A label's devices must be all that there are, which they are not if no stage traced the lines."""
    were_lines_sought = "catheters" in review.model.scores("ett")
    traced = {device.type for device in review.findings.devices}
    return were_lines_sought and (airway_tube == "none" or airway_tube in traced)


def _name(path: Path, folder: Path | None) -> str:
    if folder is None or path.anchor != folder.resolve().anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, folder.resolve())).as_posix()

"""RANZCR CLiP's train_annotations.csv, and the train.csv beside it."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from tubeseg.core.findings import Device
from tubeseg.core.geometry import as_centerline
from tubeseg.core.labels.importing import Importer
from tubeseg.core.labels.label import Label, airway_labels
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.tables import Row, plain_name, read_table

STUDY = "studyinstanceuid"
TYPES = {"ett": "ett", "ngt": "gastric", "cvc": "venous", "swan": "venous"}
CLASSES_WORST_FIRST = ("abnormal", "borderline", "incompletely_imaged", "normal")


@dataclass(frozen=True)
class Finding:
    """One of CLiP's labels, such as ``CVC - Borderline``. A Swan-Ganz catheter has no class."""

    type: str
    grade: str | None

    @classmethod
    def parse(cls, label: str) -> Finding | None:
        """The finding that `label` names, if any."""
        device, _, grade = plain_name(label).partition("_")
        if device not in TYPES:
            return None
        return cls(TYPES[device], grade if grade in CLASSES_WORST_FIRST else None)


Trace = tuple[Finding, Device]


def read_clip(path: Path, importer: Importer) -> list[Label]:
    """Read one row per device. Films are ``<StudyInstanceUID>.jpg``."""
    traces: dict[str, list[Trace]] = defaultdict(list)
    for row in read_table(path, (STUDY, "label", "data")):
        study, label, points = (row.text(column) for column in (STUDY, "label", "data"))
        with errors_from(f"line {row.line} ({study})"):
            trace = _trace(label, points)
        if trace not in traces[study]:
            traces[study].append(trace)
    summaries = _read_summaries(path.with_name("train.csv"), importer)
    return [_label(study, traces[study], summaries.get(study), importer) for study in traces]


def _trace(label: str, points: str) -> Trace:
    finding = Finding.parse(label)
    if finding is None:
        raise TubesegError(f"the label {label!r} does not start with ETT, NGT, CVC or Swan")
    line = as_centerline(json.loads(points))[:, ::-1]
    return finding, Device(finding.type, line, end="leaves_film" if finding.grade == "incompletely_imaged" else None)


def _read_summaries(path: Path, importer: Importer) -> dict[str, Row]:
    if not path.is_file():
        return {}
    try:
        return {row.text(STUDY): row for row in read_table(path, (STUDY, "patientid"))}
    except TubesegError as error:
        importer.notices[f"no patients are known, since {path.name} could not be read"].append(str(error))
        return {}


def _label(study: str, traces: list[Trace], summary: Row | None, importer: Importer) -> Label:
    image, folder = importer.locate(f"{study}.jpg")
    devices = tuple(importer.oriented([device for _, device in traces], folder / image))
    traced = [finding for finding, _ in traces]
    cells = summary.cells if summary else {}
    ticked = [column for column, cell in cells.items() if cell in ("1", "1.0", "1,0")]
    findings = traced + list(filter(None, map(Finding.parse, ticked)))
    label = Label(
        image=image,
        folder=folder,
        patient=cells.get("patientid") or None,
        devices=devices,
        columns={"classes": [finding.grade for finding in traced], **_worst_classes(findings)},
        **airway_labels(devices),
    )
    untraced = {finding.type for finding in findings} - {finding.type for finding in traced}
    if not untraced:
        return label
    importer.notices["train.csv lists a device that is not traced, so these count as untraced"].append(image)
    return replace(label, devices=None, airway_tube="ett" if "ett" in untraced else label.airway_tube)


def _worst_classes(findings: list[Finding]) -> dict[str, str]:
    """A column such as ``venous_class`` for each type on the film."""
    classes: dict[str, str] = {}
    for grade in CLASSES_WORST_FIRST:
        for finding in findings:
            if finding.grade == grade:
                classes.setdefault(f"{finding.type}_class", grade)
    return classes

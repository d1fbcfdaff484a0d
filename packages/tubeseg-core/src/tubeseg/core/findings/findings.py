"""Everything known about one film after some stages have run."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.findings.parts import Assessment, Device, Landmark
from tubeseg.core.geometry import Array, Frame, Shape, Spacing, distances_to, resample
from tubeseg.core.support.files import check_format, finite

FORMAT = 1


@dataclass(frozen=True)
class Findings:
    """One film's result. Stages return a changed copy; `to_dict` is its line in results.jsonl.

    Attributes
    ----------
    landmarks
        ``ett_tip`` and ``carina``. One that was not found has no key.
    evidence
        Scores from 0 to 1 that rules weigh, keyed ``"<claim>.<stage>"``, such as ``"ett.landmarks"``.
    unfit
        Why this is not an upright frontal chest, if it is not.
    warnings
        What failed without spoiling the rest, such as one export.
    files
        What writers made of it, by kind, relative to the output folder.
    calibration, likelihood
        The detector's error model, and the segmenter's catheter map with the frame it lies in.
        Neither is stored in the record.
    """

    source: str = ""
    error: str | None = None
    shape: Shape | None = None
    spacing: Spacing | None = None
    landmarks: Mapping[str, Landmark] = field(default_factory=dict)
    devices: tuple[Device, ...] = ()
    assessments: tuple[Assessment, ...] = ()
    evidence: Mapping[str, float] = field(default_factory=dict)
    unfit: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    calibration: Calibration | None = field(default=None, compare=False, repr=False)
    likelihood: tuple[Array, Frame] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, film: Radiograph) -> "Findings":
        """The findings before any stage has run."""
        return cls(source=film.source, shape=film.shape, spacing=film.spacing)

    def assessment(self, device: str = "ett") -> Assessment | None:
        """The verdict on a type of device, if a rule gave one."""
        return next((found for found in self.assessments if found.device == device), None)

    def scores(self, claim: str) -> dict[str, float]:
        """The evidence for `claim`, by the stage that gave it."""
        parts = ((key.partition("."), score) for key, score in self.evidence.items())
        return {stage: score for (subject, _, stage), score in parts if subject == claim}

    def with_evidence(self, scores: Mapping[str, float]) -> "Findings":
        """Add scores to `evidence`."""
        return replace(self, evidence={**self.evidence, **scores})

    def with_devices(self, devices: Iterable[Device]) -> "Findings":
        """Add devices. Where an earlier stage found the same one, the later trace replaces it."""
        new = tuple(devices)
        kept = [old for old in self.devices if not any(self._same_device(old, other) for other in new)]
        return replace(self, devices=(*kept, *new))

    def _same_device(self, first: Device, second: Device) -> bool:
        if first.type != second.type:
            return False
        if first.type == "ett":  # a patient has one
            return True
        near_px = 0.015 * max(self.shape or (512,))
        return any(
            np.mean(distances_to(resample(one.centerline, near_px), other.centerline) < near_px) > 0.5
            for one, other in ((first, second), (second, first))
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON record."""
        return {
            "format": FORMAT,
            "source": self.source,
            "error": self.error,
            "shape": self.shape and list(self.shape),
            "spacing": self.spacing and asdict(self.spacing),
            "landmarks": {name: landmark.to_dict() for name, landmark in self.landmarks.items()},
            "devices": [device.to_dict() for device in self.devices],
            "assessments": [assessment.to_dict() for assessment in self.assessments],
            "evidence": {claim: round(float(score), 4) for claim, score in self.evidence.items()},
            "unfit": list(self.unfit),
            "warnings": list(self.warnings),
            "files": dict(self.files),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Findings":
        """The inverse of `to_dict`."""
        check_format(record, FORMAT)
        shape, spacing = record.get("shape"), record.get("spacing")
        return cls(
            source=str(record["source"]),
            error=record.get("error"),
            shape=(int(shape[0]), int(shape[1])) if shape else None,
            spacing=Spacing(spacing["row_mm"], spacing["col_mm"], spacing["source"]) if spacing else None,
            landmarks={name: Landmark.from_dict(mark) for name, mark in record.get("landmarks", {}).items()},
            devices=tuple(map(Device.from_dict, record.get("devices", ()))),
            assessments=tuple(map(Assessment.from_dict, record.get("assessments", ()))),
            evidence={claim: finite(score) for claim, score in record.get("evidence", {}).items()},
            unfit=tuple(record.get("unfit", ())),
            warnings=tuple(record.get("warnings", ())),
            files=dict(record.get("files", {})),
        )

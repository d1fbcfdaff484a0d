"""Everything known about one film."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, overload

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.findings.assessment import Assessment, EttVerdict, GastricVerdict, VenousVerdict
from tubeseg.core.findings.calibration import Calibration
from tubeseg.core.findings.fitness import Claims, Fitness
from tubeseg.core.findings.observed import Conflict, Device, Landmark
from tubeseg.core.findings.records import NOT_STORED, Record, check_score
from tubeseg.core.findings.upgrade import upgraded
from tubeseg.core.geometry import Array, Frame, Shape, Spacing, distances_to, resample
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import check_format

FORMAT = 1
SAME_LINE_MM = 6.0


@dataclass(frozen=True)
class Findings(Record):
    """One film's result. Stages return a changed copy; `to_dict` is its line in results.jsonl.

    Attributes
    ----------
    landmarks
        By name, such as ``carina``. One that was not found has no key.
    evidence
        Scores from 0 to 1 that rules weigh, keyed ``"<claim>.<stage>"``, such as ``"ett.landmarks"``.
    unfit
        Why this is not an upright frontal chest, if it is not.
    warnings
        What failed without spoiling the rest, such as one export.
    files
        What writers made of it, by kind, relative to the output folder.
    calibration
        The detector's error model.
    likelihood, width_map
        The segmenter's chances of a catheter's centre and of its whole width, each with the frame
        that it lies in. Neither is stored in the record.
    adult_pixel_mm
        What a pixel would span were the patient a typical adult, judged from the pixels alone.
    conflicts
        Where the stages contradict each other.
    failed_stages
        The stages that raised an error, each with the kinds of finding that it should have given.
    claims, fitness
        What the header says, and what the gate decided. Results of release 0.1.0 have no `fitness`.
    version, weights, limits
        What made it: tubeseg's version, the start of each weights file's SHA-256, and the user's limits.
    reviewed
        Whether a person corrected or accepted it.
    extra
        The line's other keys, such as a batch's ``id``.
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
    likelihood: tuple[Array, Frame] | None = field(default=None, compare=False, repr=False, metadata=NOT_STORED)
    width_map: tuple[Array, Frame] | None = field(default=None, compare=False, repr=False, metadata=NOT_STORED)
    adult_pixel_mm: float | None = None
    conflicts: tuple[Conflict, ...] = ()
    failed_stages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    claims: Claims = field(default_factory=Claims, repr=False)
    fitness: Fitness | None = None
    version: str | None = None
    weights: Mapping[str, str] = field(default_factory=dict, repr=False)
    limits: Mapping[str, float | None] = field(default_factory=dict)
    reviewed: bool = False

    def __post_init__(self) -> None:
        for claim, score in self.evidence.items():
            check_score(score, f"the evidence {claim}")
        if self.adult_pixel_mm is not None and not 0 < self.adult_pixel_mm < np.inf:
            raise TubesegError(f"adult_pixel_mm must be positive, not {self.adult_pixel_mm}")

    @classmethod
    def of(cls, film: Radiograph) -> Findings:
        """The findings before any stage has run."""
        return cls(source=film.source, shape=film.shape, spacing=film.spacing)

    @overload
    def assessment(self, device: Literal["ett"] = "ett") -> Assessment[EttVerdict] | None: ...
    @overload
    def assessment(self, device: Literal["gastric"]) -> Assessment[GastricVerdict] | None: ...
    @overload
    def assessment(self, device: Literal["venous"]) -> Assessment[VenousVerdict] | None: ...
    @overload
    def assessment(self, device: str) -> Assessment | None: ...
    def assessment(self, device: str = "ett") -> Assessment | None:
        """The verdict on a type of device, if a rule gave one. Of several, the most urgent."""
        of_type = [found for found in self.assessments if found.device == device]
        return min(of_type, key=lambda found: found.rank, default=None)

    def assessment_of(self, device: Device) -> Assessment | None:
        """The verdict on one device, or else the one that a rule gave on all of its type together."""
        by_id = {found.device_id: found for found in self.assessments if found.device == device.type}
        return by_id.get(device.id) or by_id.get(None)

    def device(self, device_id: str | None) -> Device | None:
        """The device with this id."""
        return next((device for device in self.devices if device_id and device.id == device_id), None)

    def scores(self, claim: str) -> dict[str, float]:
        """The evidence for `claim`, by the stage that gave it."""
        prefix = f"{claim}."
        return {key.removeprefix(prefix): score for key, score in self.evidence.items() if key.startswith(prefix)}

    def presence(self, device_type: str) -> float | None:
        """The stages' mean score for there being a device of this type, or None if none gave one."""
        scores = self.scores(device_type).values()
        return sum(scores) / len(scores) if scores else None

    @property
    def trusted_spacing(self) -> Spacing | None:
        """The spacing, if the gate found nothing wrong with it."""
        return None if self.fitness is None or self.fitness.spacing_problem else self.spacing

    @property
    def content_shape(self) -> Shape:
        """The film's (rows, cols) less any flat border, as far as they are known."""
        return self.claims.content_shape or self.shape or (512, 512)

    @property
    def adult_mm(self) -> Array:
        """Millimetres per (row, col) pixel were the patient an adult. It compares shapes: never measure with it."""
        if self.trusted_spacing and self.fitness:
            return self.trusted_spacing.mm / self.fitness.scale
        aspect = self.spacing.row_mm / self.spacing.col_mm if self.spacing else 1.0
        pixels_across = np.sqrt(np.prod(self.content_shape))
        mean_mm = self.adult_pixel_mm or TYPICAL_WIDTH_MM / pixels_across
        return mean_mm * np.sqrt([aspect, 1 / aspect])

    def with_evidence(self, scores: Mapping[str, float]) -> Findings:
        """Add scores to `evidence`."""
        return replace(self, evidence={**self.evidence, **scores})

    def with_devices(self, devices: Iterable[Device]) -> Findings:
        """Add devices. Where an earlier stage found the same one, the later trace replaces it."""
        new = tuple(devices)

        def is_replaced(old: Device) -> bool:
            return any(old.type == other.type and self.same_line(old, other) for other in new)

        kept = [old for old in self.devices if not is_replaced(old)]
        return replace(self, devices=(*kept, *new))

    def same_line(self, first: Device, second: Device) -> bool:
        """Whether most of either trace lies on the other."""
        return max(self.overlap(first, second), self.overlap(second, first)) > 0.5

    def overlap(self, device: Device, other: Device) -> float:
        """The share of `device`'s length that lies on `other`."""
        points_mm = resample(device.centerline * self.adult_mm, SAME_LINE_MM)
        gaps_mm = distances_to(points_mm, other.centerline * self.adult_mm)
        return float(np.mean(gaps_mm < SAME_LINE_MM))

    def to_dict(self) -> dict[str, Any]:
        """The JSON record."""
        return {"format": FORMAT} | super().to_dict()

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. It also reads the lines of earlier releases."""
        check_format(record, FORMAT)
        if "source" not in record:
            raise TubesegError("'source' is missing")
        fields = {key: value for key, value in record.items() if key != "format"}
        return super().from_dict(fields if "claims" in fields else upgraded(fields))

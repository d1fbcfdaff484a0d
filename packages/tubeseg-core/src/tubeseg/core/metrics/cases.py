"""A film's labels beside its findings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tubeseg.core.films.names import FilmNames
from tubeseg.core.findings import Assessment, Findings, tip_name
from tubeseg.core.geometry import Point, Spacing
from tubeseg.core.labels import Label
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import TubesegError


def airway_types() -> list[str]:
    """The types that a label's `airway_tube` can name. The first is the tube whose depth is scored."""
    return [name for name, kind in installed().device_types.items() if kind.site == "airway"]


def airway_tube() -> str:
    """The type whose tip is labelled as a landmark, and whose depth is scored."""
    return airway_types()[0]


def quantities() -> tuple[str, str, str]:
    """The names that reports give to the fields of `Depths`."""
    return tip_name(airway_tube()), "carina", "distance"


class Depths(NamedTuple):
    """Millimetres down the film of the airway tube's tip and the carina, and between them; None where unknown."""

    tip: float | None
    carina: float | None
    distance: float | None

    @classmethod
    def of(cls, points: Mapping[str, Point], spacing: Spacing | None) -> Depths:
        depths = {name: point.row * spacing.row_mm for name, point in points.items() if spacing}
        tip, carina = map(depths.get, quantities()[:2])
        return cls(tip, carina, None if tip is None or carina is None else carina - tip)


@dataclass(frozen=True)
class Case:
    """One film that has both."""

    label: Label
    findings: Findings

    @property
    def spacing(self) -> Spacing | None:
        return self.label.spacing or self.findings.spacing

    @property
    def patient(self) -> str:
        return self.label.patient or self.label.image

    @property
    def is_measurable_adult(self) -> bool:
        return self.spacing is not None and not self.label.is_child

    @property
    def is_traced(self) -> bool:
        """Whether the labels list every device, as opposed to saying only that no line was seen."""
        return bool(self.label.devices) or self.label.columns.get("devices") == []

    @property
    def assessment(self) -> Assessment | None:
        """That of the airway tube."""
        return self.findings.assessment(airway_tube())

    @property
    def verdict(self) -> str:
        return self.assessment.verdict if self.assessment else "unread"

    @property
    def labelled(self) -> Depths:
        return Depths.of(self.label.points, self.spacing)

    @property
    def found(self) -> Depths:
        """The distance is the one reported, unless the run had no spacing and only the labels do."""
        points = {name: landmark.point for name, landmark in self.findings.landmarks.items()}
        depths = Depths.of(points, self.spacing)
        if self.assessment and self.findings.spacing:
            return depths._replace(distance=self.assessment.distance_mm)
        return depths


def pair(results: Iterable[Findings], labels: Sequence[Label]) -> list[Case]:
    """The labelled films that have a result."""
    by_source = {findings.source: findings for findings in results}
    names = FilmNames(by_source)
    cases: dict[str, Case] = {}
    for label in labels:
        source = names.find(label.image, folder=label.folder)
        if source is None:
            continue
        if source in cases:
            raise TubesegError(f"the result {source} could be {cases[source].label.image} or {label.image}")
        findings = by_source[source]
        if label.shape and findings.shape and label.shape != findings.shape:
            raise TubesegError(f"{label.image} was labelled at {label.shape} pixels but analysed at {findings.shape}")
        cases[source] = Case(label, findings)
    return list(cases.values())

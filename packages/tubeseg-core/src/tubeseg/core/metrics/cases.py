"""A film's labels beside its findings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tubeseg.core.films.names import FilmNames
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import Point, Spacing
from tubeseg.core.labels import Label
from tubeseg.core.support.errors import TubesegError

QUANTITIES = ("ett_tip", "carina", "distance")


class Depths(NamedTuple):
    """Millimetres down the film of the two landmarks, and between them; None where unknown."""

    ett_tip: float | None
    carina: float | None
    distance: float | None

    @classmethod
    def of(cls, tip: Point | None, carina: Point | None, spacing: Spacing | None) -> "Depths":
        tip_mm, carina_mm = (point.row * spacing.row_mm if point and spacing else None for point in (tip, carina))
        return cls(tip_mm, carina_mm, None if tip_mm is None or carina_mm is None else carina_mm - tip_mm)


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
    def verdict(self) -> str:
        ett = self.findings.assessment()
        return ett.verdict if ett else "unread"

    @property
    def labelled(self) -> Depths:
        return Depths.of(self.label.ett_tip, self.label.carina, self.spacing)

    @property
    def found(self) -> Depths:
        """The distance is the one reported, unless the run had no spacing and only the labels do."""
        tip, carina = (self.findings.landmarks.get(name) for name in QUANTITIES[:2])
        depths = Depths.of(tip.point if tip else None, carina.point if carina else None, self.spacing)
        ett = self.findings.assessment()
        return depths._replace(distance=ett.distance_mm) if ett and self.findings.spacing else depths


def pair(results: Iterable[Findings], labels: Sequence[Label]) -> list[Case]:
    """The labelled films that have a result."""
    by_source = {findings.source: findings for findings in results}
    names = FilmNames(by_source)
    cases: dict[str, Case] = {}
    for label in labels:
        if (source := names.find(label.image, folder=label.folder)) is None:
            continue
        if source in cases:
            raise TubesegError(f"the result {source} could be {cases[source].label.image} or {label.image}")
        findings = by_source[source]
        if label.shape and findings.shape and label.shape != findings.shape:
            raise TubesegError(f"{label.image} was labelled at {label.shape} pixels but analysed at {findings.shape}")
        cases[source] = Case(label, findings)
    return list(cases.values())

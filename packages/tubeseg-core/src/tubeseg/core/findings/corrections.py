"""What a reviewer says about one film."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tubeseg.core.findings.observed import Device
from tubeseg.core.findings.records import Record, check_finite
from tubeseg.core.geometry import Point, Spacing


@dataclass(frozen=True, kw_only=True)
class Corrections(Record):
    """A person's reading of a film. It outranks every stage, and lifts the doubts that it settles.

    Attributes
    ----------
    landmarks
        Points by name. None removes one. Moving a tip's landmark moves its device's end too.
    devices
        Whole devices by id. None removes one, and a new id adds one. An unstated `end` is a real tip.
    absent
        The types of device that are not on the film.
    spacing, age_years
        In place of the header's. A spacing must still give the patient a believable size.
    fit
        Whether this is an upright frontal film, whatever its header and the view check say.
    accepted
        Whether the reviewer signed the result off.
    """

    landmarks: Mapping[str, Point | None] = field(default_factory=dict)
    devices: Mapping[str, Device | None] = field(default_factory=dict)
    absent: tuple[str, ...] = ()
    spacing: Spacing | None = None
    age_years: float | None = None
    fit: bool | None = None
    accepted: bool = False

    def __post_init__(self) -> None:
        check_finite(self.age_years, *(at for point in self.landmarks.values() for at in point or ()))

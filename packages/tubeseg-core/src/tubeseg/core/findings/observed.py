"""The things that stages see on a film."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from tubeseg.core.findings.records import HUNDREDTHS, STORED_IF_SET, Record, check_finite, check_score
from tubeseg.core.geometry import Array, Point, as_centerline
from tubeseg.core.support.errors import TubesegError

End = Literal["tip", "leaves_film", "lost"]
REVIEWER = "reviewer"
"""The `found_by` of whatever a person placed or corrected."""


def tip_name(device_type: str) -> str:
    """The name of the landmark that marks the tip of a type of device."""
    return f"{device_type}_tip"


@dataclass(frozen=True)
class Landmark(Record):
    """A point in the film's own pixels, with a confidence from 0 to 1.

    `box` is the detector's (top, left, bottom, right) around it. It may overhang the film.
    `found_by` is the stage that placed it, or ``"reviewer"``.
    """

    row: float = field(metadata=HUNDREDTHS)
    col: float = field(metadata=HUNDREDTHS)
    confidence: float = 1.0
    box: tuple[float, ...] | None = field(default=None, metadata=HUNDREDTHS)
    found_by: str | None = field(default=None, compare=False, metadata=STORED_IF_SET)

    def __post_init__(self) -> None:
        check_finite(self.row, self.col, *(self.box or ()))
        check_score(self.confidence, "a landmark's confidence")

    @property
    def point(self) -> Point:
        """(row, col)."""
        return Point(self.row, self.col)


@dataclass(frozen=True, eq=False)
class Device(Record):
    """One tube or line. `centerline` is (n, 2) (row, col) pixels, from entry to tip.

    Attributes
    ----------
    end
        What the centreline's last point is: the real ``"tip"``, where it ``"leaves_film"``, or
        where it is ``"lost"`` from sight and may well go on. None if that was not stated.
    position
        In labels, the verdict that the device deserves.
    id
        Names it within one film's findings, such as ``"d2"``.
    width_px
        Its outer width, if that was measured.
    """

    DERIVED = ("tip",)

    type: str
    centerline: Array = field(metadata=HUNDREDTHS)
    confidence: float = 1.0
    found_by: str = "label"
    end: End | None = None
    position: str | None = field(default=None, metadata=STORED_IF_SET)
    id: str | None = field(default=None, metadata=STORED_IF_SET)
    width_px: float | None = field(default=None, metadata=STORED_IF_SET)

    def __post_init__(self) -> None:
        if not isinstance(self.type, str):
            raise TubesegError(f"a device's type must be a name, not {self.type!r}")
        if self.end not in (*get_args(End), None):
            raise TubesegError(f"a device's end must be tip, leaves_film, lost or null, not {self.end!r}")
        check_score(self.confidence, "a device's confidence")
        check_finite(self.width_px)
        object.__setattr__(self, "centerline", as_centerline(self.centerline))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.to_dict() == other.to_dict()

    @property
    def tip(self) -> Point:
        """The last point of the centreline."""
        return Point(*self.centerline[-1].tolist())


@dataclass(frozen=True)
class Conflict(Record):
    """Observations that cannot all be right. `about` is a landmark's name, a device's id or a type of device."""

    about: str
    reason: str

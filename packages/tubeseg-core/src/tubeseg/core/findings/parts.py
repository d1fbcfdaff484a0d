"""The things that stages and rules report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from tubeseg.core.geometry import Array, Point, as_centerline
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite

End = Literal["tip", "leaves_film", "lost"]


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(finite(value), digits)


@dataclass(frozen=True)
class Landmark:
    """A point in the film's own pixels, with a confidence from 0 to 1.

    `box` is the detector's (top, left, bottom, right) around it. It may overhang the film.
    """

    row: float
    col: float
    confidence: float = 1.0
    box: tuple[float, ...] | None = None

    @property
    def point(self) -> Point:
        """(row, col)."""
        return Point(self.row, self.col)

    def to_dict(self) -> dict[str, Any]:
        """The record in a results file."""
        return {
            "row": _rounded(self.row, 2),
            "col": _rounded(self.col, 2),
            "confidence": _rounded(self.confidence, 4),
            "box": self.box and [_rounded(edge, 1) for edge in self.box],
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Landmark":
        """The inverse of `to_dict`."""
        box = tuple(map(finite, record["box"])) if record.get("box") else None
        return cls(finite(record["row"]), finite(record["col"]), finite(record["confidence"]), box)


@dataclass(frozen=True, eq=False)
class Device:
    """One tube or line. `centerline` is (n, 2) (row, col) pixels, from entry to tip.

    Attributes
    ----------
    end
        What the centreline's last point is: the real ``"tip"``, where it ``"leaves_film"``, or
        where it is ``"lost"`` from sight and may well go on. None if that was not stated.
    position
        In labels, the verdict that the device deserves.
    """

    type: str
    centerline: Array
    confidence: float = 1.0
    found_by: str = "label"
    end: End | None = None
    position: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.type, str):
            raise TubesegError(f"a device's type must be a name, not {self.type!r}")
        if self.end not in (*get_args(End), None):
            raise TubesegError(f"a device's end must be tip, leaves_film, lost or null, not {self.end!r}")
        object.__setattr__(self, "centerline", as_centerline(self.centerline))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.to_dict() == other.to_dict()

    @property
    def tip(self) -> Point:
        """The last point of the centreline."""
        return Point(*self.centerline[-1].tolist())

    def to_dict(self) -> dict[str, Any]:
        """The record in a results file."""
        line = self.centerline.round(2).tolist()
        return {
            "type": self.type,
            "found_by": self.found_by,
            "confidence": _rounded(self.confidence, 4),
            "tip": line[-1],
            "end": self.end,
            "centerline": line,
            **({"position": self.position} if self.position else {}),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Device":
        """The inverse of `to_dict`; also reads a label file's devices."""
        confidence = finite(record.get("confidence", 1))
        found_by = record.get("found_by", "label")
        return cls(
            record["type"], record["centerline"], confidence, found_by, record.get("end"), record.get("position")
        )


@dataclass(frozen=True)
class Assessment:
    """A placement rule's verdict on one type of device. An unknown number is None."""

    device: str
    verdict: str
    distance_mm: float | None = None
    uncertainty_mm: float | None = None
    interval_mm: tuple[float, float] | None = None
    reasons: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.verdict == "indeterminate" and not self.reasons:
            raise TubesegError("an indeterminate verdict needs a reason")

    def to_dict(self) -> dict[str, Any]:
        """The record in a results file."""
        return {
            "device": self.device,
            "verdict": self.verdict,
            "distance_mm": _rounded(self.distance_mm, 2),
            "uncertainty_mm": _rounded(self.uncertainty_mm, 2),
            "interval_mm": self.interval_mm and [_rounded(end, 2) for end in self.interval_mm],
            "reasons": list(self.reasons),
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Assessment":
        """The inverse of `to_dict`."""
        interval = record.get("interval_mm")
        return cls(
            str(record["device"]),
            str(record["verdict"]),
            _rounded(record.get("distance_mm"), 2),
            _rounded(record.get("uncertainty_mm"), 2),
            (finite(interval[0]), finite(interval[1])) if interval else None,
            tuple(record.get("reasons", ())),
        )

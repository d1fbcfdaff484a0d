"""What rules say about devices."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from tubeseg.core.findings.records import HUNDREDTHS, STORED_IF_SET, Record, check_finite
from tubeseg.core.geometry import Point
from tubeseg.core.support.errors import TubesegError

EttVerdict = Literal["bronchial", "too_low", "too_high", "good", "no_tube", "indeterminate"]
GastricVerdict = Literal["airway", "coiled", "too_short", "tip_not_seen", "good", "not_assessed", "indeterminate"]
VenousVerdict = Literal[
    "wrong_vessel", "pulmonary_artery", "too_deep", "too_short", "good", "not_assessed", "indeterminate"
]
Side = Literal["left", "right"]


class Urgency(IntEnum):
    """How soon a person should look. The smallest comes first in a worklist."""

    CRITICAL = 0
    URGENT = 1
    HIGH = 2
    UNREAD = 3
    UNSURE = 4
    LOW = 5
    FINE = 6
    ABSENT = 7

    @property
    def is_alarm(self) -> bool:
        """Whether a verdict of this urgency says that a device is misplaced."""
        return self <= Urgency.HIGH

    @property
    def is_reassuring(self) -> bool:
        """Whether a verdict of this urgency lets a film wait."""
        return self >= Urgency.LOW


@dataclass(frozen=True)
class Verdict(Record):
    """One thing that a rule can say: its name in results, its words in reports, and its urgency."""

    name: str
    words: str
    urgency: Urgency = Urgency.HIGH


GOOD = Verdict("good", "good", Urgency.FINE)
NO_TUBE = Verdict("no_tube", "no tube seen", Urgency.ABSENT)
INDETERMINATE = Verdict("indeterminate", "indeterminate", Urgency.UNSURE)
NOT_ASSESSED = Verdict("not_assessed", "position not assessed", Urgency.LOW)
BRONCHIAL = Verdict("bronchial", "in a bronchus", Urgency.CRITICAL)
TOO_LOW = Verdict("too_low", "too low", Urgency.URGENT)
TOO_HIGH = Verdict("too_high", "too high", Urgency.HIGH)
# A results line may hold these with no `meaning` beside them.
_UNDECLARED = {
    verdict.name: verdict for verdict in (GOOD, NO_TUBE, INDETERMINATE, NOT_ASSESSED, BRONCHIAL, TOO_LOW, TOO_HIGH)
}


class Code(NamedTuple):
    """A coded concept for DICOM, such as ``Code("19923001", "SCT", "Catheter")``."""

    value: str
    scheme: str
    meaning: str


@dataclass(frozen=True)
class Measurement(Record):
    """A length that a rule measured.

    Attributes
    ----------
    name, title
        Its key in tables, and its name in reports.
    value_mm
        None if the film has no spacing that can be trusted.
    words
        The whole of it as a sentence, with no full stop.
    start, end
        The device's tip, and the point that it was measured from.
    along_device
        Whether it runs along the centreline. If not, it is the vertical gap between the two points.
    """

    name: str
    title: str
    value_mm: float | None = field(metadata=HUNDREDTHS)
    words: str = ""
    start: Point | None = None
    end: Point | None = None
    along_device: bool = False
    code: Code | None = field(default=None, metadata=STORED_IF_SET)

    def __post_init__(self) -> None:
        check_finite(self.value_mm, *(self.start or ()), *(self.end or ()))
        if not self.words and self.value_mm is not None:
            object.__setattr__(self, "words", f"{self.title}: {self.value_mm:.0f} mm")


@dataclass(frozen=True)
class Assessment[VerdictName: str = str](Record):
    """A placement rule's verdict on one device. An unknown number is None.

    Attributes
    ----------
    device, device_id
        The device's type, and its id. There is no id if it was not traced, or is not there.
    distance_mm, uncertainty_mm, interval_mm
        The first of the `measurements`, its expected error, and its 90% interval.
    title
        What was judged, in reports. By default, the title of the device's type.
    move_mm, side
        How far to advance a misplaced device (to withdraw it, if negative), and the patient's side that it strayed to.
    meaning
        The verdict as its rule declared it. Read it through `words` and `urgency`.
    """

    device: str
    verdict: VerdictName
    distance_mm: float | None = field(default=None, metadata=HUNDREDTHS)
    uncertainty_mm: float | None = field(default=None, metadata=HUNDREDTHS)
    interval_mm: tuple[float, float] | None = field(default=None, metadata=HUNDREDTHS)
    reasons: tuple[str, ...] = ()
    device_id: str | None = None
    title: str = field(default="", compare=False)
    measurements: tuple[Measurement, ...] = field(default=(), compare=False)
    move_mm: float | None = field(default=None, metadata=HUNDREDTHS)
    side: Side | None = None
    meaning: Verdict | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.verdict, str):
            raise TubesegError(f"a verdict must be a name, not {self.verdict!r}")
        if self.verdict == INDETERMINATE.name and not self.reasons:
            raise TubesegError("an indeterminate verdict needs a reason")
        if isinstance(self.reasons, str) or not all(isinstance(reason, str) for reason in self.reasons):
            raise TubesegError("reasons must be a tuple of sentences")
        check_finite(self.distance_mm, self.uncertainty_mm, self.move_mm, *(self.interval_mm or ()))
        if not self.title:
            object.__setattr__(self, "title", self.device.replace("_", " ").capitalize())
        if self.distance_mm is not None and not self.measurements:
            object.__setattr__(self, "measurements", (Measurement("distance", "Distance", self.distance_mm),))

    @property
    def words(self) -> str:
        """The verdict in reports, such as "too low"."""
        return self._meaning.words

    @property
    def urgency(self) -> Urgency:
        """A verdict that its rule did not declare is taken to need attention."""
        return self._meaning.urgency

    @property
    def rank(self) -> tuple[Urgency, float]:
        """The key that sorts a worklist: by urgency, and then the furthest out of place first."""
        return self.urgency, -abs(self.move_mm or 0)

    @property
    def _meaning(self) -> Verdict:
        if self.meaning and self.meaning.name == self.verdict:
            return self.meaning
        return _UNDECLARED.get(self.verdict) or Verdict(self.verdict, self.verdict.replace("_", " "))


def height_words(
    height_mm: float, landmark: str, uncertainty_mm: float | None = None, interval_mm: tuple[float, float] | None = None
) -> str:
    """Such as "Tip 42 ± 5 mm above the carina (90% interval 31 to 53 mm)"."""
    doubt = "" if uncertainty_mm is None else f" ± {uncertainty_mm:.0f}"
    side = "above" if height_mm > 0 else "below"
    interval = f" (90% interval {interval_mm[0]:.0f} to {interval_mm[1]:.0f} mm)" if interval_mm else ""
    return f"Tip {abs(height_mm):.0f}{doubt} mm {side} {landmark}{interval}"

"""What changed between two films of one patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

from tubeseg.core.findings import Assessment, Device, Findings, Urgency
from tubeseg.core.geometry import Array, distances_to

# Two lines that enter further apart than this, on an adult, came in by different routes.
SAME_ROUTE_MM = 40.0
UNSTATED_UNCERTAINTY_MM = 10.0
COMMON_LANDMARK = "carina"


@dataclass(frozen=True)
class Change:
    """One device that differs from the previous film.

    Attributes
    ----------
    device, device_id
        Its type, and its id on the later film. One that is gone has its id on the earlier.
    moved_mm
        The later film's ``distance_mm`` less the earlier's.
    uncertainty_mm
        The sum of those two distances' uncertainties, which the move exceeds.
    """

    device: str
    kind: Literal["new", "gone", "moved"]
    device_id: str | None = None
    moved_mm: float | None = None
    uncertainty_mm: float | None = None

    def words(self, title: str) -> str:
        """A phrase about the device called `title`, such as "Gastric tube is new"."""
        if self.moved_mm is not None:
            return f"{title} has moved {abs(self.moved_mm):.0f} ± {self.uncertainty_mm:.0f} mm"
        return f"{title} is new" if self.kind == "new" else f"{title} is no longer seen"


class _Seen(NamedTuple):
    """A device on one film. One that was measured from landmarks alone has no trace."""

    trace: Device | None
    assessment: Assessment | None

    @property
    def id(self) -> str | None:
        return self.trace.id if self.trace else None

    @property
    def distance_mm(self) -> float | None:
        """A distance to where a line leaves the film, or is lost, says nothing of its tip."""
        has_tip = self.trace is None or self.trace.end in ("tip", None)
        return self.assessment.distance_mm if self.assessment and has_tip else None

    @property
    def uncertainty_mm(self) -> float:
        stated = self.assessment.uncertainty_mm if self.assessment else None
        return UNSTATED_UNCERTAINTY_MM if stated is None else stated


def compare(previous: Findings, current: Findings) -> tuple[Change, ...]:
    """The devices that are new, gone, or have moved by more than the two films' uncertainties together.

    There are none if either film is unread or unfit. A device is new or gone only if both films could have shown it.
    """
    if any(film.error or film.unfit for film in (previous, current)):
        return ()
    kinds = {device.type for film in (previous, current) for device in film.devices}
    kinds |= {assessment.device for film in (previous, current) for assessment in film.assessments}
    return tuple(change for kind in sorted(kinds) for change in _changes(kind, previous, current))


def _changes(kind: str, previous: Findings, current: Findings) -> Iterator[Change]:
    before, after = _seen(kind, previous), _seen(kind, current)
    pairs = _pairs(kind, before, after, previous, current)
    for earlier, later in pairs.items():
        yield from _move(kind, before[earlier], after[later])
    if _shows_chest(previous) != _shows_chest(current):
        return
    if _would_show(kind, previous):
        yield from (Change(kind, "new", seen.id) for index, seen in enumerate(after) if index not in pairs.values())
    if _would_show(kind, current):
        yield from (Change(kind, "gone", seen.id) for index, seen in enumerate(before) if index not in pairs)


def _seen(kind: str, film: Findings) -> list[_Seen]:
    traced = [_Seen(device, film.assessment_of(device)) for device in film.devices if device.type == kind]
    assessment = film.assessment(kind)
    if not traced and assessment and assessment.distance_mm is not None:
        return [_Seen(None, assessment)]
    return traced


def _shows_chest(film: Findings) -> bool:
    return film.fitness is None or film.fitness.chest_in_view


def _would_show(kind: str, film: Findings) -> bool:
    """Whether the film's list of devices of this kind can be taken as complete."""
    assessment = film.assessment(kind)
    is_in_doubt = assessment is not None and assessment.urgency is Urgency.UNSURE and not _seen(kind, film)
    return not (film.failed_stages or is_in_doubt)


def _pairs(kind: str, before: list[_Seen], after: list[_Seen], previous: Findings, current: Findings) -> dict[int, int]:
    """Which earlier device is which later one, by index: those whose routes lie nearest."""
    films = (previous, current)
    are_aligned = all(COMMON_LANDMARK in film.landmarks for film in films)
    is_single = any(f"{kind}_tip" in film.landmarks for film in films)  # a patient has one of such a device
    candidates = []
    for (earlier, old), (later, new) in product(enumerate(before), enumerate(after)):
        gap_mm = 0.0
        if old.trace and new.trace:
            gap_mm = _entry_gap_mm(
                _in_body(old.trace, previous, are_aligned), _in_body(new.trace, current, are_aligned)
            )
        if gap_mm < SAME_ROUTE_MM or is_single or not are_aligned:
            candidates.append((gap_mm, earlier, later))
    pairs: dict[int, int] = {}
    for _, earlier, later in sorted(candidates):
        if earlier not in pairs and later not in pairs.values():
            pairs[earlier] = later
    return pairs


def _in_body(device: Device, film: Findings, from_landmark: bool) -> Array:
    """The centreline in an adult's millimetres, from the common landmark or else from the film's corner."""
    origin = film.landmarks[COMMON_LANDMARK].point if from_landmark else (0, 0)
    return (device.centerline - origin) * film.adult_mm


def _entry_gap_mm(first: Array, second: Array) -> float:
    """How far either line's entry lies from the other line. One film may show more of the route."""
    return float(min(distances_to(first[:1], second)[0], distances_to(second[:1], first)[0]))


def _move(kind: str, before: _Seen, after: _Seen) -> Iterator[Change]:
    if before.distance_mm is None or after.distance_mm is None:
        return
    moved_mm = after.distance_mm - before.distance_mm
    uncertainty_mm = before.uncertainty_mm + after.uncertainty_mm
    if abs(moved_mm) > uncertainty_mm:
        yield Change(kind, "moved", after.id, round(moved_mm, 2), round(uncertainty_mm, 2))

"""What one stage said, apart from what it was shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tubeseg.core.findings import Device, Findings, Landmark

SINGLE_VALUES = ("calibration", "likelihood", "width_map", "adult_pixel_mm")


@dataclass(frozen=True, kw_only=True)
class Observation:
    """One stage's additions to the findings.

    Attributes
    ----------
    needs
        What it read from earlier stages. A trace that starts from another stage's tip is no second witness to it.
    values
        Those of `SINGLE_VALUES` that it set.
    withdrawn
        What it needed, and then replaced or removed. Replacing anything else is a second opinion.
    """

    stage: str
    needs: tuple[str, ...]
    landmarks: Mapping[str, Landmark]
    devices: tuple[Device, ...]
    evidence: Mapping[str, float]
    unfit: tuple[str, ...]
    warnings: tuple[str, ...]
    values: Mapping[str, Any]
    withdrawn: tuple[Landmark | Device, ...]

    @classmethod
    def between(cls, before: Findings, after: Findings, *, stage: str, needs: tuple[str, ...] = ()) -> Observation:
        """What a stage that was given `before` said by returning `after`."""
        needed: list[Landmark | Device] = [mark for name, mark in before.landmarks.items() if name in needs]
        if "devices" in needs:
            needed += before.devices
        kept = (*after.landmarks.values(), *after.devices)
        values = {name: getattr(after, name) for name in SINGLE_VALUES}
        return cls(
            stage=stage,
            needs=needs,
            landmarks={name: mark for name, mark in after.landmarks.items() if mark is not before.landmarks.get(name)},
            devices=tuple(device for device in after.devices if not is_among(device, before.devices)),
            evidence={key: score for key, score in after.evidence.items() if score != before.evidence.get(key)},
            unfit=tuple(reason for reason in after.unfit if reason not in before.unfit),
            warnings=tuple(warning for warning in after.warnings if warning not in before.warnings),
            values={name: new for name, new in values.items() if new is not None and new is not getattr(before, name)},
            withdrawn=tuple(part for part in needed if not is_among(part, kept)),
        )


def is_among(part: object, parts: Iterable[object]) -> bool:
    """Whether this very object is there. An equal one is another stage's opinion."""
    return any(part is other for other in parts)

"""Chest drains for tubeseg: a device type, the weights that find it, and a rule to show how one is written."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tubeseg.core import Anatomy, Assessment, Course, CrossSection, Device, DeviceRule, DeviceType, Findings, hookimpl
from tubeseg.core.findings import GOOD, Code, Urgency, Verdict

WEIGHTS = Path(__file__).with_name("drain.safetensors")
TOO_MEDIAL = Verdict("too_medial", "close to the midline", Urgency.HIGH)


def cross_section(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    if rng.random() < 0.3:  # a small-bore catheter, opaque throughout
        return CrossSection.french(rng.uniform(8, 14) * anatomy.size, wall_attenuation=0.5)
    return CrossSection.french(rng.uniform(20, 34) * anatomy.size, bore=0.7, stripe=0.9)


def course(rng: np.random.Generator, anatomy: Anatomy) -> Course:
    """In through the flank and up towards the apex, in (down, left) millimetres from the carina."""
    points = np.array([(250, 215), (140, 145), (40, 100), (rng.uniform(-85, 30), 55)])
    points = (points + rng.normal(0, 15, points.shape)) * (1, rng.choice([-1, 1]))
    return Course(points, side_holes_mm=(rng.uniform(50, 90),))


@dataclass(frozen=True)
class DrainRule(DeviceRule):
    """Flags a tip close to the midline, where it may press on the mediastinum. Not clinically validated."""

    name = "drain"
    verdicts = (TOO_MEDIAL, GOOD)
    needs = ("carina",)

    nearest_mm: float = 20.0  # users can set it: --limit drain.nearest_mm=30

    def judge(self, device: Device, findings: Findings) -> Assessment:
        assert findings.spacing  # a rule is not asked without one
        distance_mm = abs(device.tip.col - findings.landmarks["carina"].col) * findings.spacing.col_mm
        verdict = TOO_MEDIAL if distance_mm < self.nearest_mm else GOOD
        return Assessment(self.name, verdict.name, distance_mm)


@hookimpl
def tubeseg_device_types() -> list[DeviceType]:
    return [
        DeviceType(
            name="drain",
            title="Chest drain",
            colour="#ff7ad9",
            cross_section=cross_section,
            course=course,
            entry="bottom",
            width_mm=8,
            adult_share=0.25,
            code=Code("112173", "DCM", "Chest tube"),
            weights=WEIGHTS if WEIGHTS.exists() else None,
        )
    ]


@hookimpl
def tubeseg_rules() -> list[DrainRule]:
    return [DrainRule()]

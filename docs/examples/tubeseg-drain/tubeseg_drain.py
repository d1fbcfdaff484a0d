"""Chest drains for tubeseg: a device type, and a rule to show how one is written."""

from dataclasses import dataclass

import numpy as np

from tubeseg.core import Anatomy, Assessment, Course, CrossSection, DeviceType, Findings, Radiograph, hookimpl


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
class DrainRule:
    """Flags a tip close to the midline, where it may press on the mediastinum. Not clinically validated."""

    name = "drain"
    nearest_mm: float = 20.0  # users can set it: --limit drain.nearest_mm=30

    def __call__(self, film: Radiograph, findings: Findings) -> Assessment | None:
        drains = [device for device in findings.devices if device.type == self.name]
        if not drains:
            return None
        carina = findings.landmarks.get("carina")
        if carina is None or film.spacing is None or film.spacing_problem:
            return Assessment(self.name, "indeterminate", reasons=(film.spacing_problem or "no carina",))
        distance_mm = min(abs(drain.tip.col - carina.col) for drain in drains) * film.spacing.col_mm
        return Assessment(self.name, "too_medial" if distance_mm < self.nearest_mm else "good", distance_mm)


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
        )
    ]


@hookimpl
def tubeseg_rules() -> list[DrainRule]:
    return [DrainRule()]

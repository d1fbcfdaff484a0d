"""The built-in device types and how they are made."""

import numpy as np

from tubeseg.core.devices import courses
from tubeseg.core.devices.anatomy import Anatomy
from tubeseg.core.devices.cross_section import CrossSection
from tubeseg.core.devices.device_type import UNKNOWN_TYPE, DeviceType
from tubeseg.core.findings import Code


def _ett(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    outer_mm = rng.uniform(9.5, 12.5) * min(anatomy.size * 1.1, 1)
    wall_mm = outer_mm * rng.uniform(0.11, 0.18)
    stripe_mm = wall_mm * rng.uniform(0.8, 1)
    # On many real films the wall does not show at all, so nothing bridges a gap in the stripe.
    wall, stripe = 0.13 * rng.random() ** 2, rng.uniform(0.65, 1.2)
    return CrossSection(outer_mm, outer_mm - 2 * wall_mm, stripe_mm, wall, stripe)


def _tracheostomy(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    french, bore = rng.uniform(32, 43) * min(anatomy.size * 1.15, 1), rng.uniform(0.6, 0.76)
    if rng.random() < 0.2:  # clear plastic with a stripe
        return CrossSection.french(french, bore=bore, stripe=0.8, wall_attenuation=rng.uniform(0.06, 0.14))
    return CrossSection.french(french, bore=bore, wall_attenuation=rng.uniform(0.05, 0.22))


def _gastric(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    french = rng.uniform(4.5, 10) if anatomy.is_infant else rng.uniform(10, 18)
    if rng.random() < 0.3:  # a feeding tube, opaque throughout
        return CrossSection.french(french * 0.8, bore=0.6, wall_attenuation=rng.uniform(0.18, 0.5))
    wall, stripe = 0.07 * rng.random() ** 2, rng.uniform(0.5, 1.3)
    return CrossSection.french(french, bore=0.55, stripe=0.95, wall_attenuation=wall, stripe_attenuation=stripe)


def _venous(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    french = rng.uniform(2.5, 5) if anatomy.is_infant else rng.choice([4, 5, 6, 6.5, 7.5, 8, 9, 12, 14])
    wall = rng.uniform(0.48, 1.1) / np.sqrt(french / 3)
    return CrossSection.french(float(french), bore=rng.uniform(0.3, 0.65), wall_attenuation=float(wall))


def _umbilical(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    # Lines are 3.5 or 5 Fr whatever the baby weighs, so against the body their width varies widely.
    french = np.clip(rng.lognormal(np.log(3.9), 0.4), 2, 9) * max(anatomy.size / 0.4, 1)
    wall = rng.uniform(0.7, 1.6) / np.sqrt(french / 4)
    return CrossSection.french(float(french), bore=rng.uniform(0.45, 0.7), wall_attenuation=float(wall))


def _plain(rng: np.random.Generator, anatomy: Anatomy) -> CrossSection:
    return CrossSection.french(rng.uniform(8, 16) * anatomy.size, wall_attenuation=rng.uniform(0.2, 0.5))


BUILTIN_TYPES = (
    DeviceType(
        name="ett",
        title="Endotracheal tube",
        colour="#00d8ff",
        cross_section=_ett,
        course=courses.ett,
        entry="top",
        width_mm=10,
        adult_share=0.55,
        infant_share=0.5,
        site="airway",
        code=Code("26412008", "SCT", "Endotracheal tube"),
    ),
    DeviceType(
        name="tracheostomy",
        title="Tracheostomy",
        colour="#b48cff",
        cross_section=_tracheostomy,
        course=courses.tracheostomy,
        entry="top",
        width_mm=11,
        adult_share=0.15,
        infant_share=0.04,
        site="airway",
        code=Code("448621002", "SCT", "Tracheostomy tube"),
    ),
    DeviceType(
        name="gastric",
        title="Gastric tube",
        colour="#ffa630",
        cross_section=_gastric,
        course=courses.gastric,
        entry="top",
        width_mm=5,
        adult_share=0.5,
        infant_share=0.65,
        code=Code("17102003", "SCT", "Nasogastric tube"),
    ),
    DeviceType(
        name="venous",
        title="Venous line",
        colour="#7be041",
        cross_section=_venous,
        course=courses.venous,
        width_mm=2.5,
        adult_share=0.55,
        infant_share=0.2,
        code=Code("52124006", "SCT", "Central venous catheter"),
    ),
    DeviceType(
        name="uvc",
        title="Umbilical venous line",
        colour="#5b8cff",
        cross_section=_umbilical,
        course=courses.uvc,
        entry="bottom",
        width_mm=1.5,
        adult_share=0,
        infant_share=0.5,
        code=Code("52124006", "SCT", "Central venous catheter"),
    ),
    DeviceType(
        name="uac",
        title="Umbilical arterial line",
        colour="#ff5d73",
        cross_section=_umbilical,
        course=courses.uac,
        entry="bottom",
        width_mm=1.5,
        adult_share=0,
        infant_share=0.45,
    ),
    DeviceType(
        name=UNKNOWN_TYPE,
        title="Other catheter",
        colour="#f2e9c9",
        cross_section=_plain,
        course=courses.catheter,
        width_mm=4,
        adult_share=0,
        code=Code("19923001", "SCT", "Catheter"),
    ),
)

"""Parallel-beam projections of a catheter's cross-section (Yi et al., doi:10.1007/s10278-019-00201-7)."""

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.devices import CrossSection
from tubeseg.core.geometry import Array


def chord(diameter_mm: float, offsets_mm: Array) -> Array:
    """The path length through a disc, for rays that pass `offsets_mm` from its centre."""
    return 2 * np.sqrt(np.maximum((diameter_mm / 2) ** 2 - offsets_mm**2, 0))


def wall_profile(section: CrossSection, offsets_mm: Array) -> Array:
    """The ring's attenuation across the tube, which is the same from every angle."""
    return section.wall_attenuation * (chord(section.outer_mm, offsets_mm) - chord(section.inner_mm, offsets_mm))


def stripe_profile(section: CrossSection, offsets_mm: Array) -> Array:
    """What the stripe adds to the wall that it replaces, about its own centre."""
    return (section.stripe_attenuation - section.wall_attenuation) * chord(section.stripe_mm, offsets_mm)


def profile(section: CrossSection, offsets_mm: ArrayLike, *, angle_deg: ArrayLike = 0.0) -> Array:
    """The line integral of attenuation along rays `offsets_mm` from the tube's axis.

    At 0° the stripe lies on the positive edge, and at 90° over the axis.
    """
    offsets = np.asarray(offsets_mm, dtype=float)
    stripe_at = section.stripe_radius_mm * np.cos(np.radians(np.asarray(angle_deg)))
    return wall_profile(section, offsets) + stripe_profile(section, offsets - stripe_at)


def sinogram(section: CrossSection, offsets_mm: ArrayLike, angles_deg: ArrayLike = range(180)) -> Array:
    """The (angles, offsets) array of profiles."""
    return profile(section, offsets_mm, angle_deg=np.asarray(angles_deg, dtype=float)[:, None])

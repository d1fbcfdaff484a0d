"""A tube's attenuation at each place across it and along it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from scipy.special import expit

from tubeseg.core.devices import CrossSection
from tubeseg.core.devices.course import WEIGHTED_TIP_MM, Pairs
from tubeseg.core.geometry import Array
from tubeseg.synth.projection import chord, stripe_profile, wall_profile
from tubeseg.synth.recipe import Stroke

TABLE_STEPS_PER_PX = 16
HALO_PER_BLUR = 3  # the width of edge enhancement's halo, over that of the film's blur
LOST_BELOW_CONTRAST = 0.25
WEIGHTED_TIP_ATTENUATION = 0.7
SINGLE_LUMEN_WIDTH = 0.68  # as a share of a double-lumen tube's
BAND_ATTENUATION = 1.2
COIL_ATTENUATION = 0.2  # averaged over the wall that holds the wire
COIL_PITCH_MM = 1.3


@dataclass(frozen=True)
class Optics:
    """How the film renders an edge."""

    pixel_mm: float
    blur_mm: float
    edge_enhancement: float

    @property
    def spread_mm(self) -> float:
        """The standard deviation of the widest blur."""
        return self.blur_mm * (HALO_PER_BLUR if self.edge_enhancement else 1)

    def step(self, distance_mm: Array) -> Array:
        """A blurred step, from 0 at negative distances to 1 at positive ones."""
        return expit(distance_mm * (1.7 / self.blur_mm))

    def within(self, stretches: Pairs, place_mm: Array) -> Array:
        """1 at the places inside any of the (from, to) `stretches`, with blurred ends."""
        inside = [self.step(place_mm - start) * self.step(stop - place_mm) for start, stop in stretches]
        return np.minimum(np.sum(inside, axis=0), 1)

    def across(self, section: CrossSection, profile: Callable[[Array], Array], offset_mm: Array) -> Array:
        """One of `section`'s profiles as the film shows it, read from a fine table."""
        step_mm = self.pixel_mm / TABLE_STEPS_PER_PX
        half = int((section.outer_mm + 4 * self.spread_mm) / step_mm) + TABLE_STEPS_PER_PX
        exact = profile(np.arange(-half, half + 1) * step_mm).astype(np.float32)[None]
        table = cv2.GaussianBlur(exact, (0, 1), self.blur_mm / step_mm)
        if self.edge_enhancement:
            table += self.edge_enhancement * (table - cv2.GaussianBlur(table, (0, 1), self.spread_mm / step_mm))
        return table[0].take((offset_mm / step_mm + (half + 0.5)).astype(np.intp), mode="clip")


def lost_mm(stroke: Stroke) -> float:
    """The length at the tip that has faded too far to be seen."""
    fading = stroke.markings.fading
    if not fading or fading[0][1] >= LOST_BELOW_CONTRAST:
        return 0.0
    places, shares = np.transpose(fading)
    return float(np.interp(LOST_BELOW_CONTRAST, np.maximum.accumulate(shares), places))


def shade(
    stroke: Stroke, optics: Optics, *, offset: Array, from_tip: Array, stripe_at: Array, length: float
) -> tuple[Array, Array]:
    """Attenuation and mask at points `offset` across the tube and `from_tip` along it, in millimetres."""
    section, markings = stroke.section, stroke.markings
    radius = section.outer_mm / 2
    wall_offset, wall_from_tip = offset, from_tip
    if markings.narrow_mm:  # the lumen that holds the stripe runs on alone
        width = np.interp(from_tip, (markings.narrow_mm - 8, markings.narrow_mm), (SINGLE_LUMEN_WIDTH, 1))
        wall_offset = stripe_at + (offset - stripe_at) / width
    if stroke.tip == "bevel":  # the stripe runs to the bevel's point
        wall_from_tip = from_tip - np.abs(offset - stripe_at) * 0.9

    values = optics.across(section, partial(wall_profile, section), wall_offset) * optics.step(wall_from_tip)
    if section.stripe_mm:
        values += _stripe(stroke, optics, offset - stripe_at, from_tip)
    if markings.bands_mm or markings.coils_mm:
        values += _metal(stroke, optics, wall_offset, from_tip)
    if stroke.tip == "weighted":
        values += _weighted_tip(stroke, optics, offset, from_tip)
    values *= optics.step(length - from_tip)
    if markings.fading:
        places, shares = np.transpose(markings.fading)
        values *= np.interp(from_tip, places, shares)

    half_pixel = optics.pixel_mm / 2
    covered = np.abs(wall_offset) <= max(radius, 0.75 * optics.pixel_mm)
    covered &= wall_from_tip >= lost_mm(stroke) - half_pixel
    covered &= from_tip <= length - stroke.outside_mm + half_pixel
    if stroke.end_on:
        radial = np.hypot(offset, from_tip - length)
        ring = optics.step(radius - radial) * optics.step(radial - 0.8 * section.inner_mm / 2)
        values = np.maximum(values * optics.step(radial - radius), ring * section.wall_attenuation * section.outer_mm)
        covered |= radial <= radius
    return values, covered


def _stripe(stroke: Stroke, optics: Optics, offset: Array, from_tip: Array) -> Array:
    """The stripe, less its side holes and gaps."""
    section = stroke.section
    stripe = optics.across(section, partial(stripe_profile, section), offset) * optics.step(from_tip)
    for hole_mm in stroke.side_holes_mm:
        stripe *= optics.step(np.abs(from_tip - hole_mm) - 0.8 * section.outer_mm / 2)
    if stroke.markings.gaps_mm:
        stripe *= 1 - optics.within(stroke.markings.gaps_mm, from_tip)
    return stripe


def _weighted_tip(stroke: Stroke, optics: Optics, offset: Array, from_tip: Array) -> Array:
    """A rod of metal. A narrow one is as dense at its middle as one that fills the tube."""
    section = stroke.section
    width_mm = min(stroke.markings.weight_width_mm or section.outer_mm, section.outer_mm)
    rod = optics.across(section, partial(chord, width_mm), offset) * optics.within(((0, WEIGHTED_TIP_MM),), from_tip)
    return rod * WEIGHTED_TIP_ATTENUATION * (section.outer_mm / width_mm)


def _metal(stroke: Stroke, optics: Optics, offset: Array, from_tip: Array) -> Array:
    """The bands and the coils of wire in the wall."""
    section, markings = stroke.section, stroke.markings
    wall = optics.across(section, lambda at: chord(section.outer_mm, at) - chord(section.inner_mm, at), offset)
    # The turns of a coil merge where the film is too coarse or blurred to show them.
    is_resolved = 2 * optics.pixel_mm < COIL_PITCH_MM
    ripple = 0.6 * np.exp(-0.5 * (np.pi * optics.blur_mm / COIL_PITCH_MM) ** 2) if is_resolved else 0.0
    turns = 1 + ripple * np.cos(2 * np.pi * from_tip / COIL_PITCH_MM)
    coils = COIL_ATTENUATION * turns * optics.within(markings.coils_mm, from_tip)
    return wall * (coils + BAND_ATTENUATION * optics.within(markings.bands_mm, from_tip))

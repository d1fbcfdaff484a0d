"""Sweeps a projected cross-section along a path, touching only the pixels near it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from tubeseg.core.devices.course import Pairs
from tubeseg.core.findings.observed import End
from tubeseg.core.geometry import Array, Shape, Spacing, arc_lengths, simplify
from tubeseg.synth.projection import chord, stripe_profile, wall_profile
from tubeseg.synth.recipe import Stroke
from tubeseg.synth.spline import bspline

STEP_PX = 0.68  # a lattice finer than 1/√2, at any angle, puts a point in every pixel
TABLE_STEPS_PER_PX = 16
WEIGHTED_TIP_MM = 32
SINGLE_LUMEN_WIDTH = 0.68  # as a share of a double-lumen tube's
COIL_PITCH_MM = 1.3
COIL_ATTENUATION = 0.2  # averaged over the wall that holds the wire
BAND_ATTENUATION = 1.2
LOST_BELOW_CONTRAST = 0.25
HALO_PER_BLUR = 3  # the width of edge enhancement's halo, over that of the film's blur


@dataclass(frozen=True)
class Ink:
    """What one stroke or lettering leaves: a value for each of some distinct, flat pixel indices.

    `covered` marks the pixels that belong in its mask.
    """

    pixels: Array
    values: Array
    covered: Array
    centerline: Array | None = None
    end: End | None = None


NO_INK = Ink(np.zeros(0, np.intp), np.zeros(0, np.float32), np.zeros(0, bool))


def sweep(stroke: Stroke, shape: Shape, spacing: Spacing, *, blur_px: float, edge_enhancement: float = 0.0) -> Ink:
    """Return the attenuation that `stroke` projects onto each pixel, antialiased by `blur_px`.

    Each pixel takes the profile at its own distance from the path, so joins leave no seam.
    Where a path crosses itself the denser pass shows, so nothing is drawn twice.
    """
    pixel_mm = float(spacing.mm.min())
    blur_mm = float(np.hypot(blur_px * spacing.mm.mean(), stroke.motion_mm))
    reach_mm = stroke.section.outer_mm / 2 + 2.5 * blur_mm * (HALO_PER_BLUR if edge_enhancement else 1)
    path = bspline(np.array(stroke.points) * spacing.mm, step=3 * pixel_mm)
    overrun_mm = reach_mm if stroke.end_on else 2.5 * blur_mm
    centre, heading, from_tip, length = _stations(path, reach_mm, STEP_PX * pixel_mm, overrun_mm=overrun_mm)
    normal = np.stack([-np.sin(heading), np.cos(heading)], axis=1)
    stripe_at: Array = stroke.section.stripe_radius_mm * np.cos(
        np.radians(stroke.angle_deg + stroke.twist_deg_per_mm * from_tip)
    )
    labelled = (from_tip >= _lost_mm(stroke)) & (from_tip <= length - stroke.outside_mm)
    stripe = (centre + normal * stripe_at[:, None])[labelled] / spacing.mm
    centerline, leaves_film = _visible(stripe, shape) if stroke.is_device else (None, False)
    end: End = "leaves_film" if leaves_film else "lost" if _lost_mm(stroke) else "tip"

    near = np.flatnonzero(((centre > -reach_mm) & (centre < spacing.mm * shape + reach_mm)).all(axis=1))
    across = np.arange(-reach_mm, reach_mm + pixel_mm / 2, STEP_PX * pixel_mm, dtype=np.float32)
    centre_row, centre_col, normal_row, normal_col, from_tip, stripe_at = (
        column[near, None].astype(np.float32) for column in (*centre.T, *normal.T, from_tip, stripe_at)
    )
    rows = np.rint((centre_row + normal_row * across) / spacing.row_mm)
    cols = np.rint((centre_col + normal_col * across) / spacing.col_mm)
    down, right = rows * spacing.row_mm - centre_row, cols * spacing.col_mm - centre_col
    offset = down * normal_row + right * normal_col
    from_tip = from_tip - (down * normal_col - right * normal_row)
    values, covered = _shade(stroke, offset, from_tip, stripe_at, length, blur_mm, pixel_mm, edge_enhancement)

    inside = (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])
    if not inside.any():
        return NO_INK
    flat = rows[inside].astype(np.intp) * shape[1] + cols[inside].astype(np.intp)
    order = np.argsort(flat)
    flat = flat[order]
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    densest = np.maximum.reduceat(values[inside][order], starts)
    return Ink(flat[starts], densest, np.logical_or.reduceat(covered[inside][order], starts), centerline, end)


def _stations(path: Array, reach_mm: float, step_mm: float, *, overrun_mm: float) -> tuple[Array, Array, Array, float]:
    """Positions, headings and distances from the tip, close enough to leave no gap outside a bend."""
    path = path[np.diff(arc_lengths(path), prepend=-1) > 1e-9]
    along = arc_lengths(path)
    tangent = np.gradient(path, axis=0)
    heading = np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))
    effort = along + reach_mm * np.cumsum(np.abs(np.diff(heading, prepend=heading[0])))
    stops = np.linspace(0, effort[-1], int(effort[-1] / step_mm) + 2)
    rows, cols, heading, at = (np.interp(stops, effort, column) for column in (*path.T, heading, along))
    # Run on straight past both ends, where the blur spills.
    extra = np.arange(1, overrun_mm / step_mm + 1) * step_mm
    beyond = np.concatenate([-extra[::-1], np.zeros(len(at)), extra])
    held = np.clip(np.arange(len(beyond)) - len(extra), 0, len(at) - 1)
    heading = heading[held]
    centre = np.stack([rows[held] + beyond * np.cos(heading), cols[held] + beyond * np.sin(heading)], axis=1)
    return centre, heading, along[-1] - at[held] - beyond, float(along[-1])


def _shade(
    stroke: Stroke,
    offset: Array,
    from_tip: Array,
    stripe_at: Array,
    length: float,
    blur_mm: float,
    pixel_mm: float,
    edge_enhancement: float,
) -> tuple[Array, Array]:
    """Attenuation and mask at points `offset` across the tube and `from_tip` along it."""
    section, radius = stroke.section, stroke.section.outer_mm / 2
    table_step = pixel_mm / TABLE_STEPS_PER_PX
    half = (
        int((2 * radius + 4 * blur_mm * (HALO_PER_BLUR if edge_enhancement else 1)) / table_step) + TABLE_STEPS_PER_PX
    )
    grid = np.arange(-half, half + 1) * table_step

    def blurred(exact: Array, at: Array) -> Array:
        table = cv2.GaussianBlur(exact.astype(np.float32)[None], (0, 1), blur_mm / table_step)[0]
        if edge_enhancement:
            surroundings = cv2.GaussianBlur(table[None], (0, 1), HALO_PER_BLUR * blur_mm / table_step)[0]
            table = table + edge_enhancement * (table - surroundings)
        return table.take((at / table_step + (half + 0.5)).astype(np.intp), mode="clip")

    def past(distance: Array) -> Array:
        return expit(distance * (1.7 / blur_mm))

    def within(stretches: Pairs) -> Array:
        return np.sum([past(from_tip - start) * past(stop - from_tip) for start, stop in stretches], axis=0)

    markings = stroke.markings
    wall_offset = offset
    if markings.narrow_mm:  # the lumen that holds the stripe runs on alone
        width = np.interp(from_tip, (markings.narrow_mm - 8, markings.narrow_mm), (SINGLE_LUMEN_WIDTH, 1))
        wall_offset = stripe_at + (offset - stripe_at) / width
    wall_from_tip = from_tip
    if stroke.tip == "bevel":  # the stripe runs to the bevel's point
        wall_from_tip = from_tip - np.abs(offset - stripe_at) * 0.9
    values = blurred(wall_profile(section, grid), wall_offset) * past(wall_from_tip)
    if section.stripe_mm:
        stripe = blurred(stripe_profile(section, grid), offset - stripe_at) * past(from_tip)
        for hole_mm in stroke.side_holes_mm:
            stripe *= past(np.abs(from_tip - hole_mm) - 0.8 * radius)
        if markings.gaps_mm:
            stripe *= 1 - np.minimum(within(markings.gaps_mm), 1)
        values += stripe
    if markings.bands_mm or markings.coils_mm:
        wall = blurred(chord(section.outer_mm, grid) - chord(section.inner_mm, grid), wall_offset)
        # The turns of a coil merge where the film is too coarse or blurred to show them.
        ripple = 0.6 * np.exp(-0.5 * (np.pi * blur_mm / COIL_PITCH_MM) ** 2) * (2 * pixel_mm < COIL_PITCH_MM)
        turns = 1 + ripple * np.cos(2 * np.pi * from_tip / COIL_PITCH_MM)
        values += wall * (
            BAND_ATTENUATION * within(markings.bands_mm) + COIL_ATTENUATION * turns * within(markings.coils_mm)
        )
    if stroke.tip == "weighted":
        slug = past(from_tip) * past(WEIGHTED_TIP_MM - from_tip)
        values += blurred(chord(section.outer_mm, grid), offset) * slug * 0.7
    values *= past(length - from_tip)
    if markings.fading:
        values *= np.interp(from_tip, *zip(*markings.fading, strict=True))
    slack = pixel_mm / 2
    covered = np.abs(wall_offset) <= max(radius, 0.75 * pixel_mm)
    covered &= wall_from_tip >= _lost_mm(stroke) - slack
    covered &= from_tip <= length - stroke.outside_mm + slack
    if stroke.end_on:
        radial = np.hypot(offset, from_tip - length)
        ring = past(radius - radial) * past(radial - 0.8 * section.inner_mm / 2)
        values = np.maximum(values * past(radial - radius), ring * section.wall_attenuation * section.outer_mm)
        covered |= radial <= radius
    return values, covered


def _lost_mm(stroke: Stroke) -> float:
    """The length at the tip that has faded too far to be seen."""
    fading = stroke.markings.fading
    if not fading or fading[0][1] >= LOST_BELOW_CONTRAST:
        return 0.0
    places, shares = np.transpose(fading)
    return float(np.interp(LOST_BELOW_CONTRAST, np.maximum.accumulate(shares), places))


def _visible(line: Array, shape: Shape) -> tuple[Array | None, bool]:
    """The stretch of `line` from where it first enters the film to where it is last on it, and whether it goes on."""
    on_film = np.flatnonzero(((line >= 0) & (line <= np.array(shape) - 1)).all(axis=1))
    if len(on_film) < 2:
        return None, True
    stretch = np.clip(line[on_film[0] : on_film[-1] + 1], 0, np.array(shape) - 1)
    return simplify(stretch, 0.25), bool(on_film[-1] < len(line) - 1)

"""Sweeps a projected cross-section along a path, touching only the pixels near it."""

from dataclasses import dataclass

import numpy as np

from tubeseg.core.findings.observed import End
from tubeseg.core.geometry import Array, Shape, Spacing, arc_lengths, simplify
from tubeseg.synth.recipe import Stroke
from tubeseg.synth.shading import Optics, lost_mm, shade
from tubeseg.synth.spline import bspline

STEP_PX = 0.68  # a lattice finer than 1/√2, at any angle, puts a point in every pixel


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
    optics = Optics(pixel_mm, blur_mm, edge_enhancement)
    reach_mm = stroke.section.outer_mm / 2 + 2.5 * optics.spread_mm
    path = bspline(np.array(stroke.points) * spacing.mm, step=3 * pixel_mm)
    overrun_mm = reach_mm if stroke.end_on else 2.5 * blur_mm
    centre, heading, from_tip, length = _stations(path, reach_mm, STEP_PX * pixel_mm, overrun_mm=overrun_mm)
    normal = np.stack([-np.sin(heading), np.cos(heading)], axis=1)
    stripe_at: Array = stroke.section.stripe_radius_mm * np.cos(
        np.radians(stroke.angle_deg + stroke.twist_deg_per_mm * from_tip)
    )
    labelled = (from_tip >= lost_mm(stroke)) & (from_tip <= length - stroke.outside_mm)
    stripe = (centre + normal * stripe_at[:, None])[labelled] / spacing.mm
    centerline, leaves_film = _visible(stripe, shape) if stroke.is_device else (None, False)
    end: End = "leaves_film" if leaves_film else "lost" if lost_mm(stroke) else "tip"

    # A ribbon of points across each station finds the pixels; each then gets its own exact place on the tube.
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
    values, covered = shade(stroke, optics, offset=offset, from_tip=from_tip, stripe_at=stripe_at, length=length)

    inside = (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])
    if not inside.any():
        return NO_INK
    # Several points land in each pixel: keep the densest.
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


def _visible(line: Array, shape: Shape) -> tuple[Array | None, bool]:
    """The stretch of `line` from where it first enters the film to where it is last on it, and whether it goes on."""
    on_film = np.flatnonzero(((line >= 0) & (line <= np.array(shape) - 1)).all(axis=1))
    if len(on_film) < 2:
        return None, True
    stretch = np.clip(line[on_film[0] : on_film[-1] + 1], 0, np.array(shape) - 1)
    return simplify(stretch, 0.25), bool(on_film[-1] < len(line) - 1)

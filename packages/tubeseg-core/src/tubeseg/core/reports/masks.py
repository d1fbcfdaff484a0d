"""Masks and likelihood maps, in the film's own pixels."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import REVIEWER, Device, Findings, Fitness
from tubeseg.core.gate import NEWBORN_SIZE
from tubeseg.core.geometry import Array, Frame, Shape, Spacing, arc_lengths, draw_centerline, resample
from tubeseg.core.reports.pictures import save_picture
from tubeseg.core.reports.wording import device_type, is_for_infants
from tubeseg.core.support.errors import TubesegError

WIDEST_SHARE_OF_FILM = 0.1
THINNEST_PX = 1.01  # a line between two pixels keeps both
TIE_PX = 1e-6  # a pixel exactly on the edge is outside, whatever the rounding
REACH_IN_WIDTHS = 1.25  # a trace may follow a stripe in the tube's wall, a whole width from the far side
LEAST_SHARE_SEEN = 0.25
STEPS_PER_REACH = 6


def device_masks(findings: Findings) -> list[Array]:
    """Return a boolean mask of each of `findings.devices` at its real width, in the film's own pixels.

    Fresh from a pipeline whose segmenter outlines devices, each has its part of that outline. Otherwise
    its centreline is drawn at its measured `width_px`, or at its type's width for a body of this size.
    """
    if findings.shape is None:
        raise TubesegError(f"{findings.source} has no masks, since it was not read")
    shape = findings.shape
    stretch = findings.adult_mm / np.sqrt(findings.adult_mm.prod())
    widths = [_width_px(findings, device, shape) for device in findings.devices]
    outlined = [np.empty(0, np.intp)] * len(widths)
    if findings.width_map is not None and widths:
        outlined = _shared_out(_on_film(*findings.width_map, shape) >= 0.5, findings.devices, widths, stretch)

    masks = []
    for device, width, outline in zip(findings.devices, widths, outlined, strict=True):
        area_px = arc_lengths(device.centerline * stretch)[-1] * width
        was_seen = device.found_by != REVIEWER and len(outline) > LEAST_SHARE_SEEN * area_px
        mask = np.zeros(shape, bool)
        mask.put(outline if was_seen else _band(device.centerline, width, shape, stretch), True)
        masks.append(mask)
    return masks


def device_mask(devices: Iterable[Device], shape: Shape, spacing: Spacing | None) -> Array:
    """255 where any of an adult's devices lies, and 0 elsewhere. With no spacing, the film is of a typical size."""
    findings = Findings(shape=shape, spacing=spacing, devices=tuple(devices), fitness=Fitness())
    return _picture(device_masks(findings), shape)


def write_masks(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """One mask of all devices, and one of each, numbered as in the results."""
    masks = device_masks(findings)
    groups = {"mask": masks}
    for number, (device, mask) in enumerate(zip(findings.devices, masks, strict=True), 1):
        groups[f"{device.type}-{number}"] = [mask]
    return {
        name: save_picture(out / "masks" / f"{stem}.{name}.png", _picture(group, film.shape))
        for name, group in groups.items()
    }


def write_map(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """The catheter likelihood, from 0 to 255."""
    if findings.likelihood is None:
        return {}
    levels = cv2.convertScaleAbs(_on_film(*findings.likelihood, film.shape), alpha=255)
    return {"map": save_picture(out / "maps" / f"{stem}.png", levels)}


def _picture(masks: Iterable[Array], shape: Shape) -> Array:
    picture = np.zeros(shape, np.uint8)
    for mask in masks:
        picture |= mask.view(np.uint8)
    return picture * np.uint8(255)


def _on_film(chances: Array, frame: Frame, shape: Shape) -> Array:
    return frame.inverse(shape).apply(chances.astype(np.float32), fill=0)


def _width_px(findings: Findings, device: Device, shape: Shape) -> float:
    width_px = device.width_px or _typical_width_px(findings, device.type)
    return max(min(width_px, WIDEST_SHARE_OF_FILM * shape[1]), THINNEST_PX)


def _typical_width_px(findings: Findings, name: str) -> float:
    width_mm = device_type(name).width_mm
    spacing = findings.trusted_spacing if findings.fitness else findings.spacing
    if spacing is None:
        body_size, pixel_mm = (NEWBORN_SIZE if is_for_infants(name) else 1), findings.adult_mm
        return width_mm / body_size / float(np.sqrt(pixel_mm.prod()))
    body_size = findings.fitness.scale if findings.fitness and not is_for_infants(name) else 1
    return width_mm * body_size / float(np.sqrt(spacing.mm.prod()))


def _distances(pixels: Array, line: Array, stretch: Array, reach: float) -> Array:
    """From each of (n, 2) `pixels` to `line`, on square pixels. Infinite beyond `reach`, and past either end."""
    from scipy.spatial import KDTree

    step_px = max(reach / STEPS_PER_REACH, 1)
    points, places = resample(line * stretch, step_px), pixels * stretch
    headings = np.gradient(points, axis=0)
    headings /= np.maximum(np.hypot(*headings.T), 1e-9)[:, None]
    nearest = KDTree(points).query(places, distance_upper_bound=reach + step_px)[1]
    near = np.flatnonzero(nearest < len(points))
    nearest, offsets = nearest[near], places[near] - points[nearest[near]]
    along = (offsets * headings[nearest]).sum(axis=1)
    # Each point stands for a straight piece of the line, one step long.
    away = np.hypot(*(offsets - np.clip(along, -step_px / 2, step_px / 2)[:, None] * headings[nearest]).T)
    is_past_end = ((nearest == 0) & (along < -0.5)) | ((nearest == len(points) - 1) & (along > 0.5))
    distances = np.full(len(pixels), np.inf)
    distances[near] = np.where(is_past_end | (away > reach - TIE_PX), np.inf, away)
    return distances


def _band(line: Array, width_px: float, shape: Shape, stretch: Array) -> Array:
    """The indices, in the flattened film, of the pixels within half a width of `line`. Its ends are cut square."""
    roughly = np.zeros(shape, np.uint8)
    draw_centerline(roughly, line, width_px=width_px / stretch.min() + 4)
    pixels = np.flatnonzero(roughly.view(bool))
    return pixels[np.isfinite(_distances(_places(pixels, shape), line, stretch, width_px / 2))]


def _places(pixels: Array, shape: Shape) -> Array:
    return np.column_stack(np.unravel_index(pixels, shape))


def _shared_out(outline: Array, devices: tuple[Device, ...], widths: list[float], stretch: Array) -> list[Array]:
    """Give each outlined pixel to the device that is fewest widths away, and to any other that crosses it."""
    pixels = np.flatnonzero(outline)
    places = _places(pixels, outline.shape)
    widths_away = np.array(
        [
            _distances(places, device.centerline, stretch, REACH_IN_WIDTHS * width + 1) / width
            for device, width in zip(devices, widths, strict=True)
        ]
    )
    belongs = np.isfinite(widths_away) & (widths_away <= np.maximum(widths_away.min(axis=0), 0.5))
    return [pixels[own] for own in belongs]

"""Masks and likelihood maps, in the film's own pixels."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.findings import Device, Findings
from tubeseg.core.geometry import Array, Shape, Spacing, draw_centerline
from tubeseg.core.reports.pictures import save_picture
from tubeseg.core.reports.wording import device_type


def device_mask(devices: Iterable[Device], shape: Shape, spacing: Spacing | None) -> Array:
    """255 where the centrelines lie, each at its type's `width_mm`, and 0 elsewhere.

    With no spacing, the film is taken to be 39 cm wide. This sizes the drawing only.
    """
    pixel_mm = spacing.col_mm if spacing else TYPICAL_WIDTH_MM / shape[1]
    mask = np.zeros(shape, np.uint8)
    for device in devices:
        width_px = min(device_type(device.type).width_mm / pixel_mm, shape[1] / 10)
        draw_centerline(mask, device.centerline, width_px=width_px, value=255)
    return mask


def write_masks(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """One mask of all devices, and one of each, numbered as in the results."""
    groups = {"mask": findings.devices} | {f"{d.type}-{n}": (d,) for n, d in enumerate(findings.devices, 1)}
    return {
        name: save_picture(out / "masks" / f"{stem}.{name}.png", device_mask(devices, film.shape, film.spacing))
        for name, devices in groups.items()
    }


def write_map(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    """The catheter likelihood, from 0 to 255."""
    if findings.likelihood is None:
        return {}
    likelihood, frame = findings.likelihood
    levels = frame.inverse(film.shape).apply(cv2.convertScaleAbs(likelihood, alpha=255), fill=0)
    return {"map": save_picture(out / "maps" / f"{stem}.png", levels)}

"""The picture that a doctor takes in at a glance."""

from pathlib import Path

import cv2
import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import Array
from tubeseg.core.reports import lettering, wording
from tubeseg.core.reports.annotation import annotate
from tubeseg.core.reports.pictures import display_frame, save_with_palette, windowed

SIDE_PX = 960
MARGIN_PX = 16
PADDING_PX = 5
PAPER = "#181818"


def draw_overlay(film: Radiograph, findings: Findings) -> Array:
    """Return an RGB picture of the film with its devices and landmarks, under a banner with each verdict."""
    frame = display_frame(film, SIDE_PX)
    picture = cv2.cvtColor(windowed(film, frame), cv2.COLOR_GRAY2RGB)
    annotate(picture, frame, findings)
    spare = SIDE_PX - frame.shape[1]
    centred = cv2.copyMakeBorder(picture, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_CONSTANT)
    banners = [_banner(status) for status in wording.statuses(findings)]
    if findings.reviewed:
        banners.append(_strip([lettering.line_of(wording.REVIEWED, 22, bold=True)], "black", "white"))
    footer = _strip([lettering.line_of(wording.DISCLAIMER, 15)], "#a4a4a4", PAPER)
    return np.vstack([*banners, centred, footer])


def write_overlay(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    return {"overlay": save_with_palette(out / "overlays" / f"{stem}.png", draw_overlay(film, findings))}


def _banner(status: wording.Status) -> Array:
    width_px = SIDE_PX - 2 * MARGIN_PX
    headline = lettering.paragraph(status.text, 28 if status.urgency.is_alarm else 22, width_px, bold=True)
    details = lettering.paragraph(wording.sentences(*status.details), 18, width_px)
    return _strip([*headline, *details], "white", status.colour)


def _strip(lines: list[Array], ink: str, paper: str) -> Array:
    """Lines of text across the picture's width, above a black rule."""
    strip = lettering.filled(sum(map(len, lines)) + 2 * PADDING_PX, SIDE_PX, paper)
    top = PADDING_PX - 1
    for line in lines:
        lettering.write(strip, line, top, MARGIN_PX, ink)
        top += len(line)
    strip[-1] = 0
    return strip

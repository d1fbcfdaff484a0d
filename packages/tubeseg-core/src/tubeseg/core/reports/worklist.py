"""worklist.html: one offline page of all films, most urgent first."""

import base64
from pathlib import Path
from typing import Any

import cv2

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.reports import wording
from tubeseg.core.reports.pictures import display_frame, save_picture, windowed

THUMBNAIL_PX = 240


def write_thumbnail(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    pixels = windowed(film, display_frame(film, THUMBNAIL_PX))
    return {"thumbnail": save_picture(out / "thumbnails" / f"{stem}.webp", pixels, cv2.IMWRITE_WEBP_QUALITY, 55)}


def write_worklist(out: Path) -> None:
    from tubeseg.core.reports.pages import write_page
    from tubeseg.core.reports.triage import triaged

    write_page(out / "worklist.html", "worklist.html", films=(_entry(findings, out) for findings in triaged(out)))


def _entry(findings: Findings, out: Path) -> dict[str, Any]:
    style, thumbnail = wording.urgency(findings), out / findings.files.get("thumbnail", "")
    return {
        "source": findings.source,
        "status": style.words,
        "colour": style.colour,
        "report": wording.draft_report(findings),
        "link": findings.files.get("overlay"),
        "shape": findings.shape,
        "thumbnail": base64.b64encode(thumbnail.read_bytes()).decode() if thumbnail.is_file() else None,
        "lines": [
            [
                wording.device_type(device.type).colour,
                device.centerline[:, ::-1].round().astype(int).ravel().tolist(),
            ]
            for device in findings.devices
        ],
        "marks": [
            [wording.LANDMARK_COLOURS.get(name, "#ffffff"), round(mark.col), round(mark.row)]
            for name, mark in findings.landmarks.items()
        ],
    }

"""The picture that a doctor takes in at a glance."""

import textwrap
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Findings
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.reports import wording
from tubeseg.core.reports.pictures import display_frame, save_picture, windowed

SIDE_PX = 960
MARGIN_PX = 16
PAPER = "#14181d"


@cache
def _font(size: int, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, from matplotlib's data without the cost of importing it."""
    package = Path(str(getattr(find_spec("matplotlib"), "origin", ""))).parent
    return ImageFont.truetype(package / "mpl-data/fonts/ttf" / f"DejaVuSans{'-Bold' * bold}.ttf", size)


def draw_overlay(film: Radiograph, findings: Findings) -> Array:
    """Return an RGB picture of the film with its devices and landmarks, under a banner with the verdict."""
    frame = display_frame(film, SIDE_PX)
    picture = cv2.cvtColor(windowed(film, frame), cv2.COLOR_GRAY2RGB)
    for device in findings.devices:
        line, colour = frame.to_frame(device.centerline), wording.device_type(device.type).colour
        _line(picture, line, colour)
        if device.type != "ett" or "ett_tip" not in findings.landmarks:
            _ring(picture, line[-1], colour, radius=4)
    page = Image.new("RGB", (SIDE_PX, frame.shape[0]), PAPER)
    page.paste(_with_landmarks(picture, frame, findings), ((SIDE_PX - frame.shape[1]) // 2, 0))
    return np.vstack([np.asarray(strip) for strip in (*_banners(findings), page, _legend(findings))])


def write_overlay(film: Radiograph, findings: Findings, out: Path, stem: str) -> dict[str, Path]:
    return {"overlay": save_picture(out / "overlays" / f"{stem}.png", draw_overlay(film, findings))}


def _fixed(points: Array) -> Array:
    return np.round(np.asarray(points)[..., ::-1] * 8).astype(np.int32)


def _line(picture: Array, points: Array, colour: str) -> None:
    for ink, width in (("black", 3), (colour, 2)):
        cv2.polylines(picture, [_fixed(points)], False, ImageColor.getrgb(ink), width, cv2.LINE_AA, 3)


def _ring(picture: Array, centre: Array, colour: str, *, radius: int) -> None:
    for ink, width in (("black", 4), (colour, 2)):
        cv2.circle(picture, _fixed(centre).tolist(), radius * 8, ImageColor.getrgb(ink), width, cv2.LINE_AA, 3)


def _with_landmarks(picture: Array, frame: Frame, findings: Findings) -> Image.Image:
    """Ring each landmark, and span the two with a ruler to their right."""
    at = {name: frame.to_frame(mark.point) for name, mark in findings.landmarks.items()}
    captions = []
    for name, point in at.items():
        colour = wording.LANDMARK_COLOURS.get(name, "#ffffff")
        _ring(picture, point, colour, radius=9)
        shift = {"ett_tip": -10, "carina": 10}.get(name, 0)
        captions.append(((point[1] - 18, point[0] + shift), name.replace("ett_", "ETT "), colour, "rm"))
    ett = findings.assessment()
    if ett and ett.distance_mm is not None and {"ett_tip", "carina"} <= set(at):
        tip, carina = at["ett_tip"], at["carina"]
        col = max(tip[1], carina[1]) + 55
        ruler = [(tip[0], tip[1] + 14), (tip[0], col), (carina[0], col), (carina[0], carina[1] + 14)]
        _line(picture, np.array(ruler), "#ffffff")
        text = "−" * (ett.distance_mm < 0) + wording.distance_words(ett)
        captions.append(((col + 10, (tip[0] + carina[0]) / 2), text, "#ffffff", "lm"))
    image = Image.fromarray(picture)
    for xy, text, colour, anchor in captions:
        ImageDraw.Draw(image).text(xy, text, colour, _font(19, bold=True), anchor, stroke_width=2, stroke_fill="black")
    return image


def _banners(findings: Findings) -> Iterator[Image.Image]:
    for assessment in findings.assessments:
        lines = textwrap.wrap(wording.sentences(wording.measurement(assessment), *assessment.reasons), 88)
        strip = Image.new("RGB", (SIDE_PX, 54 + 25 * len(lines)), wording.verdict_style(assessment.verdict).colour)
        pen = ImageDraw.Draw(strip)
        pen.text((MARGIN_PX, 9), wording.headline(assessment), "white", _font(28, bold=True))
        for number, line in enumerate(lines):
            pen.text((MARGIN_PX, 47 + 25 * number), line, "white", _font(19))
        yield strip


def _legend(findings: Findings) -> Image.Image:
    types, others = (
        list(dict.fromkeys(device.type for device in findings.devices)),
        wording.unassessed(findings),
    )
    legend = Image.new("RGB", (SIDE_PX, 36 + 24 * ((len(types) + 1) // 2)), PAPER)
    pen = ImageDraw.Draw(legend)
    for number, name in enumerate(types):
        x, y = MARGIN_PX + number % 2 * SIDE_PX // 2, 18 + number // 2 * 24
        pen.line([(x, y), (x + 26, y)], wording.device_type(name).colour, 5)
        note = f" ({wording.NOT_ASSESSED.words})" if name in others else ""
        pen.text((x + 34, y), wording.device_title(name) + note, "#e8ebef", _font(16), "lm")
    pen.text((MARGIN_PX, legend.height - 15), wording.DISCLAIMER, "#9aa4b0", _font(14), "lm")
    return legend

"""Draws a result on a picture of its film."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from tubeseg.core.findings import Device, Findings, Measurement
from tubeseg.core.geometry import Array, Frame, arc_lengths, resample
from tubeseg.core.reports import lettering, wording
from tubeseg.core.reports.layout import Layout
from tubeseg.core.reports.marks import Mark, marks

SUBPIXEL_BITS = 3
CLEAR_PX = 18
"""No label comes nearer than this to a mark."""
POINTER_GAP_PX = 8
DOT_PX = 3
DOT_STEP_PX = 7
DOTTED_PX = 56
ARROW_PX = 11
RULER_OFFSETS_PX = (40, -40, 64, -64, 88, -88)
ARROW_UP = np.array([(5, -4), (0, 0), (5, 4), (0, 0), (12, 0)]) + np.array([POINTER_GAP_PX, 0])


def annotate(picture: Array, frame: Frame, findings: Findings) -> None:
    """Draw in place on an RGB `picture` of the film in `frame`."""
    layout, plain = Layout(frame.shape), picture.copy()
    for device in findings.devices:
        line = np.clip(frame.to_frame(device.centerline), -frame.shape[0], 2 * max(frame.shape))
        _trace(picture, line, device)
        layout.avoid(resample(line, DOT_STEP_PX))

    placed = [(mark, frame.to_frame(mark.point)) for mark in marks(findings)]
    for mark, point in placed:
        layout.keep_clear(point, CLEAR_PX)
        if mark.end is None:
            _uncover(picture, plain, point)
            _stroke(picture, point + ARROW_UP, mark.colour, 1)
    for mark, point in placed:
        if mark.end == "tip":
            _dot(picture, point, mark.colour, DOT_PX)

    for assessment in findings.assessments:
        for measured in assessment.measurements[:1]:
            _ruler(picture, layout, frame, measured, wording.device_type(assessment.device).colour)
    for mark, point in placed:
        _label(picture, layout, mark, point)


def _trace(picture: Array, line: Array, device: Device) -> None:
    """A line that is lost fades into dots, and one that leaves the film ends in an arrowhead."""
    colour = wording.device_type(device.type).colour
    points = resample(line, DOT_STEP_PX)
    if device.end == "lost":
        dots = min(DOTTED_PX // DOT_STEP_PX, len(points) // 2)
        _stroke(picture, points[:-dots], colour, 2)
        for point in points[-dots:]:
            _dot(picture, point, colour, 1)
        return
    _stroke(picture, line, colour, 2)
    if device.end == "leaves_film" and arc_lengths(points[-2:])[-1] > 0:
        back = (points[-2] - points[-1]) * ARROW_PX / arc_lengths(points[-2:])[-1]
        aside = back[::-1] * (0.6, -0.6)
        _stroke(picture, line[-1] + [back + aside, (0, 0), back - aside], colour, 2)


def _uncover(picture: Array, plain: Array, point: Array) -> None:
    """Show the film again around a landmark that a trace passes over."""
    near = tuple(slice(max(at - POINTER_GAP_PX + 1, 0), max(at + POINTER_GAP_PX, 0)) for at in map(round, point))
    picture[near] = plain[near]


def _ruler(picture: Array, layout: Layout, frame: Frame, measured: Measurement, colour: str) -> None:
    """A bracket beside the two ends of a vertical measurement, with its length."""
    if measured.along_device or measured.value_mm is None or measured.start is None or measured.end is None:
        return
    ends = frame.to_frame([measured.start, measured.end])
    (top, left), (bottom, right) = ends.min(axis=0), ends.max(axis=0)
    cols = np.array([(right if offset > 0 else left) + offset for offset in RULER_OFFSETS_PX])
    boxes = np.array([(top, col - 10, bottom, col + 10) for col in cols])
    col = cols[layout.cheapest(boxes, np.abs(RULER_OFFSETS_PX))]
    starts = ends[:, 1] + np.sign(col - ends[:, 1]) * POINTER_GAP_PX * 1.5
    bracket = np.array([(ends[0, 0], starts[0]), (ends[0, 0], col), (ends[1, 0], col), (ends[1, 0], starts[1])])
    _stroke(picture, bracket, colour, 1)
    layout.avoid(resample(bracket, DOT_STEP_PX))
    text = lettering.line_of(f"{round(measured.value_mm)} mm".replace("-", "−"), 19, bold=True)
    box = layout.place(text.shape, np.array([(top + bottom) / 2, col]))
    lettering.write_outlined(picture, text, int(box[0]), int(box[1]), colour)


def _label(picture: Array, layout: Layout, mark: Mark, point: Array) -> None:
    """The mark's name, and a pointer that stops short of it."""
    if mark.end is None:
        text = lettering.line_of(mark.title, 16, bold=True)
    else:
        text = lettering.line_of(f"{mark.title}: {wording.END_WORDS[mark.end]}", 17, bold=True)
    box = layout.place(text.shape, point)
    lettering.write_outlined(picture, text, int(box[0]), int(box[1]), mark.colour)
    start = np.array([(box[0] + box[2]) / 2, np.clip(point[1], box[1] - 3, box[3])])
    length = np.linalg.norm(start - point)
    if length > POINTER_GAP_PX:
        _stroke(picture, [start, point + (start - point) * POINTER_GAP_PX / length], mark.colour, 1)


def _fixed(points: ArrayLike) -> Array:
    """(row, col) points as OpenCV's fixed-point (x, y)."""
    return np.round(np.asarray(points)[..., ::-1] * 2**SUBPIXEL_BITS).astype(np.int32)


def _stroke(picture: Array, points: ArrayLike, colour: str, width: int) -> None:
    for ink, ink_width in (("black", width + 1), (colour, width)):
        cv2.polylines(picture, [_fixed(points)], False, ImageColor.getrgb(ink), ink_width, cv2.LINE_AA, SUBPIXEL_BITS)


def _dot(picture: Array, centre: Array, colour: str, radius: int) -> None:
    for ink, ink_radius in (("black", radius + 1), (colour, radius)):
        fixed_radius = ink_radius * 2**SUBPIXEL_BITS
        cv2.circle(
            picture, _fixed(centre).tolist(), fixed_radius, ImageColor.getrgb(ink), -1, cv2.LINE_AA, SUBPIXEL_BITS
        )

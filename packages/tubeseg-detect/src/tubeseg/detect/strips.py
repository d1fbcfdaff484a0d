"""The strip of film that lies ahead of a line, as the follower sees it in training and in use."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Frame, arc_lengths
from tubeseg.detect.configs.follower import BEHIND_PX, CUE_CHANNELS, FAMILIES, IMAGE_CHANNELS, STRIP_PX
from tubeseg.detect.preprocessing import filter_channels

HEADING_PX = 24
"""A line's heading is that of this much of its end."""
GUIDE_LEVEL = 3.0


def stretch_of(line: Array, start: float, stop: float) -> Array:
    """The part of `line` between two distances along it."""
    return _stretch(line, arc_lengths(line), start, stop)


def last_stretch(line: Array, length: float) -> Array:
    """The last `length` of `line`."""
    along = arc_lengths(line)
    return _stretch(line, along, along[-1] - length, along[-1])


def _stretch(line: Array, along: Array, start: float, stop: float) -> Array:
    start, stop = (min(max(at, 0), along[-1]) for at in (start, stop))
    stops = np.concatenate([[start], along[(along > start) & (along < stop)], [stop]])
    return np.stack([np.interp(stops, along, axis) for axis in line.T], axis=1)


def strip_ahead(line: Array, *, zoom: float = 1.0, turn_deg: float = 0.0) -> Frame:
    """The strip in which the end of `line` lies at (`BEHIND_PX`, the middle), heading down."""
    end = last_stretch(line, HEADING_PX / zoom)
    down, right = end[-1] - end[0]
    angle = np.arctan2(right, down) + np.radians(turn_deg)
    matrix = np.eye(3)
    matrix[:2, :2] = zoom * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix[:2, 2] = (BEHIND_PX, (STRIP_PX[1] - 1) / 2) - matrix[:2, :2] @ line[-1]
    return Frame(matrix, STRIP_PX)


def strip_pixels(pixels: Array, strip: Frame) -> Array:
    """The `strip` of a working image. Past the film's edge lies the grey under the line, which makes a soft edge."""
    row, col = np.clip(strip.to_source((BEHIND_PX, STRIP_PX[1] / 2)), 0, np.array(pixels.shape) - 1).astype(int)
    return strip.apply(pixels, fill=float(pixels[row, col]))


def draw_line(shape: tuple[int, ...], line: Array, width_px: int) -> Array:
    """An antialiased picture of `line`, from 0 to 1."""
    picture = np.zeros(shape, np.uint8)
    cv2.polylines(picture, [np.round(line[:, ::-1] * 16).astype(np.int32)], False, 255, width_px, cv2.LINE_AA, 4)
    return picture * np.float32(1 / 255)


def strip_channels(pixels: Array, behind: Array, device_type: str, *, backwards: bool) -> Array:
    """The follower's (rows, cols, channels) input, from a strip's `pixels` and the line `behind` in them."""
    channels = np.zeros((*STRIP_PX, IMAGE_CHANNELS + CUE_CHANNELS), np.float32)
    channels[..., :3] = filter_channels(pixels)
    channels[..., 3] = GUIDE_LEVEL * draw_line(STRIP_PX, last_stretch(behind, BEHIND_PX), 3)
    if device_type in FAMILIES:
        channels[..., IMAGE_CHANNELS + FAMILIES.index(device_type)] = 1
    if backwards:
        channels[..., -1] = 1
    return channels

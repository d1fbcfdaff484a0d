"""Centrelines: (n, 2) arrays of (row, col) points joined by straight segments."""

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry.points import Array
from tubeseg.core.support.errors import TubesegError

MAX_COORDINATE = 1e6


def as_centerline(points: ArrayLike) -> Array:
    """Return a read-only (n, 2) copy of two or more finite points."""
    line = np.array(points, dtype=float)
    if line.ndim != 2 or line.shape[1] != 2 or len(line) < 2 or not (abs(line) < MAX_COORDINATE).all():
        raise TubesegError("a centreline needs two or more finite (row, col) points")
    line.flags.writeable = False
    return line


def arc_lengths(line: Array) -> Array:
    """Return the distance along `line` to each of its points."""
    steps = line[1:] - line[:-1]
    return np.concatenate([[0.0], np.hypot(steps[:, 0], steps[:, 1]).cumsum()])


def resample(line: Array, step: float) -> Array:
    """Return evenly spaced points at most `step` apart, keeping both ends."""
    along = arc_lengths(line)
    stops = np.linspace(0, along[-1], max(2, int(np.ceil(along[-1] / step)) + 1))
    return np.stack([np.interp(stops, along, axis) for axis in line.T], axis=1)


def distances_to(points: Array, line: Array) -> Array:
    """Return the shortest distance from each of (m, 2) `points` to `line`."""
    steps = np.diff(line, axis=0)
    offsets = points[:, None] - line[:-1]
    share = np.clip((offsets * steps).sum(-1) / np.maximum((steps**2).sum(-1), 1e-12), 0, 1)
    return np.linalg.norm(offsets - share[..., None] * steps, axis=-1).min(axis=1)


def simplify(line: Array, tolerance: float) -> Array:
    """Drop the points that move `line` by less than `tolerance`, keeping both ends."""
    import cv2

    kept = cv2.approxPolyDP(line.astype(np.float32), tolerance, False)[:, 0]
    return np.vstack([line[:1], kept[1:-1], line[-1:]])


def draw_centerline(mask: Array, line: Array, *, width_px: float, value: int = 1) -> None:
    """Paint `line` into an 8-bit `mask`, in place, at the nearest odd width."""
    import cv2

    points = np.round(line[:, ::-1] * 16).astype(np.int32)
    cv2.polylines(mask, [points], False, value, max(1, 2 * int(width_px / 2)), shift=4)

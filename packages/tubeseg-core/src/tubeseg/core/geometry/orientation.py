"""Which end of a line is its tip."""

from typing import Literal

import numpy as np

from tubeseg.core.geometry.points import Array

Entry = Literal["top", "bottom", "outside"]

# Positions are (row, col) shares of the film's height and width.
HEART = np.array([0.5, 0.47])
SIDEWAYS_WEIGHT = 1.5  # the great veins run down the middle, so a step aside leaves them sooner
NECK_ROW, NECK_HALF_WIDTH = 0.15, 0.13
SHOULDER_ROW, SHOULDER_FROM_MIDLINE = 0.35, 0.18


def from_entry(line: Array, entry: Entry, shape: tuple[int, ...]) -> Array:
    """Return `line` in order from entry to tip.

    Parameters
    ----------
    entry
        Where its type of device enters: at the ``"top"`` end, at the ``"bottom"`` end, or at the end
        further ``"outside"``, from the heart. A line between a shoulder and the neck enters at the shoulder.
    shape
        The (rows, cols) of the film that `line` lies on.
    """
    first, last = line[[0, -1]] / np.array(shape[:2])
    if entry == "outside":
        is_backwards = _enters_from_outside(last, first)
    else:
        is_backwards = first[0] > last[0] if entry == "top" else first[0] < last[0]
    return line[::-1] if is_backwards else line


def _enters_from_outside(end: Array, other_end: Array) -> bool:
    if _is_at_shoulder(end) and _is_in_neck(other_end):
        return True
    if _is_in_neck(end) and _is_at_shoulder(other_end):
        return False
    return _from_heart(end) > _from_heart(other_end)


def _from_heart(point: Array) -> float:
    down, aside = point - HEART
    return float(np.hypot(down, aside * SIDEWAYS_WEIGHT))


def _is_in_neck(point: Array) -> bool:
    return bool(point[0] < NECK_ROW and abs(point[1] - 0.5) < NECK_HALF_WIDTH)


def _is_at_shoulder(point: Array) -> bool:
    return bool(point[0] < SHOULDER_ROW and abs(point[1] - 0.5) > SHOULDER_FROM_MIDLINE)

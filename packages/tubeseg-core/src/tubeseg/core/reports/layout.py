"""Finds places for labels that cover neither each other nor what they point to."""

import numpy as np

from tubeseg.core.geometry import Array, Shape

SIDEWAYS_PX = (6, 22, 48, 90, 150)
UP_OR_DOWN_PX = (0, -14, 14, -28, 28, -52, 52, -80, 80)
COST_OF_COVERED_PIXEL = 100
COST_OF_COVERED_LINE_POINT = 15


class Layout:
    """The boxes taken so far on a picture, each as (top, left, bottom, right), and the lines to keep off."""

    def __init__(self, shape: Shape) -> None:
        self._shape = np.array(shape)
        self._boxes = np.zeros((0, 4))
        self._line_points = np.zeros((0, 2))

    def keep_clear(self, centre: Array, reach_px: float) -> None:
        """Keep labels off the square around a point."""
        self._boxes = np.vstack([self._boxes, [*(centre - reach_px), *(centre + reach_px)]])

    def avoid(self, line_points: Array) -> None:
        """Keep labels off these points where that costs little."""
        self._line_points = np.vstack([self._line_points, line_points])

    def cheapest(self, boxes: Array, costs: Array) -> int:
        """The index of the box whose own cost, plus that of all it covers, is least."""
        top, left, bottom, right = boxes.T[..., None]
        heights = np.minimum(bottom, self._boxes[:, 2]) - np.maximum(top, self._boxes[:, 0])
        widths = np.minimum(right, self._boxes[:, 3]) - np.maximum(left, self._boxes[:, 1])
        covered_px = (np.maximum(heights, 0) * np.maximum(widths, 0)).sum(axis=1)
        rows, cols = self._line_points.T
        is_near = (rows >= top.min()) & (rows <= bottom.max())
        rows, cols = rows[is_near], cols[is_near]
        crossed = ((rows >= top) & (rows <= bottom) & (cols >= left) & (cols <= right)).sum(axis=1)
        return int(np.argmin(costs + COST_OF_COVERED_PIXEL * covered_px + COST_OF_COVERED_LINE_POINT * crossed))

    def place(self, size: Shape, point: Array) -> Array:
        """Take and return the best box of this (rows, cols) size beside `point`, inside the picture."""
        height, width = size
        shifts = [
            (down - height / 2, across)
            for gap in SIDEWAYS_PX
            for across in (gap, -gap - width)
            for down in UP_OR_DOWN_PX
        ]
        corners = np.clip(point + shifts, 0, np.maximum(self._shape - size, 0)).round()
        boxes = np.hstack([corners, corners + size])
        nearest = np.clip(point, boxes[:, :2], boxes[:, 2:])
        box = boxes[self.cheapest(boxes, np.linalg.norm(nearest - point, axis=1))]
        self._boxes = np.vstack([self._boxes, box])
        return box

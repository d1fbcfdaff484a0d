"""Thinning a mask into unbranched pieces of line."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.detect.linking.thinning import neighbour_codes, thinned

SHORTEST_PX = 5

_ARMS = np.array([(code & ~(code << 1 | code >> 7) & 255).bit_count() for code in range(256)], np.uint8)


def _arms(skeleton: Array) -> Array:
    """How many separate arms leave each skeleton pixel: 1 at an end, 3 or more at a junction."""
    return cv2.LUT(neighbour_codes(skeleton), _ARMS) * skeleton


def fragments(mask: Array) -> list[Array]:
    """The (n, 2) ordered pixels of each stretch of `mask`'s skeleton between ends and junctions."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if max(width, height) < SHORTEST_PX:
        return []
    skeleton = thinned(np.pad(mask[top : top + height, left : left + width], 1))
    skeleton[cv2.dilate((_arms(skeleton) > 2).view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = 0
    is_end, pieces = _arms(skeleton) == 1, []
    outlines, nesting = cv2.findContours(skeleton, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for number, outline in enumerate(outlines):
        # The outline of a thin line runs along it and back.
        points = outline[:, 0, ::-1]
        ends = np.flatnonzero(is_end[tuple(points.T)])
        points = points[ends[0] : ends[-1] + 1] if len(ends) > 1 else points
        if len(points) >= SHORTEST_PX and nesting[0, number, 3] < 0:
            pieces.append(points + np.array([top - 1.0, left - 1.0]))
    return pieces

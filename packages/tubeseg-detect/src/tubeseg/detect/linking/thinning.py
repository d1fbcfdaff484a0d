"""Thinning a mask to lines one pixel wide, by Guo and Hall's algorithm A1 (doi:10.1145/62065.62074)."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array

RING = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)
"""One bit for each neighbour of a pixel, anticlockwise from the east."""


def neighbour_codes(mask: Array) -> Array:
    """For each pixel of a uint8 mask of zeros and ones, the `RING` bits of the neighbours that are set."""
    return cv2.filter2D(mask, -1, RING, borderType=cv2.BORDER_CONSTANT)


def _can_go(code: int, side: int) -> bool:
    """Whether a pixel with these neighbours is peeled off in the pass that works from `side`, 0 or 4."""
    near = [code >> (index + side) % 8 & 1 for index in range(9)]
    straight = range(0, 8, 2)
    groups = sum(not near[index] and (near[index + 1] or near[index + 2]) for index in straight)
    pairs = min(sum(near[index + shift] or near[index + shift + 1] for index in straight) for shift in (0, 1))
    is_sheltered = near[0] and (near[1] or near[2] or not near[7])
    return groups == 1 and 2 <= pairs <= 3 and not is_sheltered


_STAYS = [np.array([not _can_go(code, side) for code in range(256)], np.uint8) for side in (0, 4)]


def thinned(mask: Array) -> Array:
    """The skeleton of `mask`, as uint8. It keeps the mask's connections and the ends of its lines."""
    skeleton = mask.astype(np.uint8)
    while True:
        area = cv2.countNonZero(skeleton)
        for stays in _STAYS:
            skeleton &= cv2.LUT(neighbour_codes(skeleton), stays)
        if cv2.countNonZero(skeleton) == area:
            return skeleton

"""DBSCAN (Ester et al., 1996) for the pixels of a mask, where a filter can count the neighbours."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array


def dbscan(mask: Array, *, radius_px: float, min_points: int) -> Array:
    """Return each pixel's cluster number, which is 0 for noise and outside `mask`.

    `radius_px` must be at least √2, so that pixels that touch are neighbours.
    """
    reach = int(radius_px)
    rows, cols = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    disc = (rows**2 + cols**2 <= radius_px**2).astype(np.uint8)
    neighbours = cv2.filter2D(mask.astype(np.float32), -1, disc, borderType=cv2.BORDER_CONSTANT)
    is_core = mask & (neighbours.round() >= min_points)

    # Core pixels that touch form patches. Each patch takes the highest number within reach, until none changes.
    count, patches = cv2.connectedComponents(is_core.view(np.uint8))
    numbers = np.arange(count, dtype=np.float32)
    while True:
        highest_nearby = cv2.dilate(numbers[patches], disc)
        raised = numbers.copy()
        np.maximum.at(raised, patches[is_core], highest_nearby[is_core])
        if np.array_equal(raised, numbers):
            return np.where(mask, highest_nearby, 0).astype(np.int32)
        numbers = raised[raised.astype(np.intp)]

"""From a map of where a point may be to one position."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array


def densest_patch(chances: Array, reach: int) -> tuple[Array, float]:
    """The mean cell of the likeliest patch that spans `reach` cells each way, and the chance in that patch."""
    side = 2 * reach + 1
    row, col = np.unravel_index(cv2.GaussianBlur(chances, (0, 0), reach / 2).argmax(), chances.shape)
    patch = np.pad(chances + 1e-12, reach)[row : row + side, col : col + side]
    offset = (np.indices(patch.shape) * patch).sum((1, 2)) / patch.sum() - reach
    return np.array([row, col]) + offset, min(float(patch.sum()), 1.0)

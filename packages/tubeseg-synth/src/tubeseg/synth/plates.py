"""Draws flat objects."""

import cv2
import numpy as np

from tubeseg.core.geometry import Shape
from tubeseg.synth.brush import NO_INK, Ink
from tubeseg.synth.recipe import Plate

SUBPIXELS = 4


def fill(plate: Plate, shape: Shape, *, blur_px: float) -> Ink:
    """Return the share of each pixel that `plate` covers, blurred."""
    outline = np.array(plate.outline)
    margin = 3 * blur_px + 1
    first = np.maximum(outline.min(axis=0) - margin, 0).astype(int)
    last = np.minimum(outline.max(axis=0) + margin, shape).astype(int)
    if (last <= first).any():
        return NO_INK
    height, width = (last - first).tolist()
    fine = np.zeros((height * SUBPIXELS, width * SUBPIXELS), np.uint8)
    corners = (outline - first + 0.5) * SUBPIXELS - 0.5
    cv2.fillPoly(fine, [corners[:, ::-1].round().astype(np.int32)], 255)
    coverage = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    coverage = cv2.GaussianBlur(coverage, (0, 0), blur_px)
    rows, cols = np.nonzero(coverage)
    values = coverage[rows, cols]
    return Ink((rows + first[0]) * shape[1] + cols + first[1], values, values >= 0.5)

"""The pixel metrics of Yi et al."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from tubeseg.core.geometry import Array
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import retrieval
from tubeseg.core.reports.masks import device_mask
from tubeseg.core.support.errors import TubesegError, errors_from

THRESHOLDS = tuple(range(0, 256, 30))
SMALLEST_REGION = 64 / 512**2  # as a share of the film


def without_specks(mask: Array) -> Array:
    """Remove regions smaller than 64 pixels of a 512² film."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= SMALLEST_REGION * mask.size)[regions]


def pixel_counts(likelihood: Array, truth: Array) -> Array:
    """(right, predicted, right, labelled) at each of `THRESHOLDS`, then at twice the map's mean."""
    masks = (without_specks(likelihood > threshold) for threshold in (*THRESHOLDS, 2 * likelihood.mean()))
    hits = np.array([(np.count_nonzero(mask & truth), np.count_nonzero(mask)) for mask in masks])
    return np.column_stack([hits, hits[:, 0], np.full(len(hits), np.count_nonzero(truth))])


def pixels(cases: Sequence[Case], folder: Path) -> dict[str, Any] | None:
    """Pooled over the films with a saved map and a mask or devices; None if there are none."""
    counts = []
    for case in cases:
        if "map" not in case.findings.files or not (case.label.mask or case.label.devices):
            continue
        likelihood = _read(folder / case.findings.files["map"])
        if case.label.mask:
            truth = np.isin(_read(case.label.folder / case.label.mask), (1, 255))
        else:
            truth = device_mask(case.label.devices or (), likelihood.shape, case.spacing) > 0
        if truth.shape != likelihood.shape:
            raise TubesegError(
                f"the mask of {case.label.image} is {truth.shape} pixels, and its map {likelihood.shape}"
            )
        counts.append(pixel_counts(likelihood, truth))
    if not counts:
        return None
    *fixed, adaptive = (retrieval(*row) for row in np.sum(counts, axis=0))
    curve = [{"threshold": threshold, **point} for threshold, point in zip(THRESHOLDS, fixed, strict=True)]
    return {"films": len(counts), "adaptive": adaptive, "curve": curve}


def _read(path: Path) -> Array:
    with errors_from(path), Image.open(path) as picture:
        return np.asarray(picture if picture.mode == "P" else picture.convert("L"))

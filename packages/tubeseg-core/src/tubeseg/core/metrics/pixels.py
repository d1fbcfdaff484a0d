"""The pixel metrics of Yi et al."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from tubeseg.core.geometry import Array
from tubeseg.core.metrics.cases import Case
from tubeseg.core.metrics.statistics import pooled_retrieval, retrieval
from tubeseg.core.reports.masks import device_mask
from tubeseg.core.support.errors import TubesegError, errors_from

THRESHOLDS = tuple(range(0, 256, 30))
SMALLEST_REGION = 64 / 512**2  # as a share of the film


def without_specks(mask: Array) -> Array:
    """Remove regions smaller than 64 pixels of a 512² film."""
    _, regions, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= SMALLEST_REGION * mask.size)[regions]


def mask_counts(mask: Array, truth: Array) -> list[int]:
    """Pixels: right, predicted, right, labelled."""
    right = int(np.count_nonzero(mask & truth))
    return [right, int(np.count_nonzero(mask)), right, int(np.count_nonzero(truth))]


def pixel_counts(likelihood: Array, truth: Array) -> Array:
    """`mask_counts` at each of `THRESHOLDS`, then at twice the map's mean."""
    thresholds = (*THRESHOLDS, 2 * likelihood.mean())
    return np.array([mask_counts(without_specks(likelihood > threshold), truth) for threshold in thresholds])


def pixels(cases: Sequence[Case], folder: Path) -> dict[str, Any] | None:
    """Pooled over the films with a saved map and a labelled mask or devices; None if there are none."""
    counts = [pixel_counts(likelihood, truth) for _, likelihood, truth in _pictures(cases, folder, "map")]
    if not counts:
        return None
    *fixed, adaptive = (retrieval(*row) for row in np.sum(counts, axis=0))
    curve = [{"threshold": threshold, **point} for threshold, point in zip(THRESHOLDS, fixed, strict=True)]
    return {"films": len(counts), "adaptive": adaptive, "curve": curve}


def masks(cases: Sequence[Case], folder: Path) -> dict[str, Any] | None:
    """The exported masks against labelled masks, never against drawn centrelines; None if no film has both."""
    counts, patients = [], []
    for case, mask, truth in _pictures([case for case in cases if case.label.mask], folder, "mask"):
        counts.append(mask_counts(mask > 0, truth))
        patients.append(case.patient)
    return {"films": len(counts), **pooled_retrieval(counts, patients)} if counts else None


def _pictures(cases: Sequence[Case], folder: Path, kind: str) -> Iterator[tuple[Case, Array, Array]]:
    """Each case that has an output of this kind, with that picture and the labelled mask."""
    for case in cases:
        label = case.label
        if kind not in case.findings.files or not (label.mask or label.devices):
            continue
        picture = _read(folder / case.findings.files[kind])
        if label.mask:
            truth = np.isin(_read(label.folder / label.mask), (1, 255))
        else:
            truth = device_mask(label.devices or (), picture.shape, case.spacing) > 0
        if truth.shape != picture.shape:
            raise TubesegError(f"the mask of {label.image} is {truth.shape} pixels, and its {kind} {picture.shape}")
        yield case, picture, truth


def _read(path: Path) -> Array:
    with errors_from(path), Image.open(path) as picture:
        return np.asarray(picture if picture.mode == "P" else picture.convert("L"))

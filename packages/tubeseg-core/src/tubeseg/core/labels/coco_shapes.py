"""The shapes in a COCO annotation. COCO's points are (x, y) from the first pixel's corner."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tubeseg.core.films.radiograph import check_pixel_count
from tubeseg.core.geometry import Array, Point, Shape, as_centerline
from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.files import finite
from tubeseg.core.support.privacy import muted_libraries

Annotation = Mapping[str, Any]
PACKED_RUNS = re.compile(r"(?:[P-o]{0,6}[0-O])+")


def keypoints(annotation: Annotation) -> list[Point | None]:
    """Each keypoint in order, with None for one that is not labelled."""
    values = np.ravel(annotation.get("keypoints") or []).tolist()
    if len(values) % 3:
        raise TubesegError("keypoints must come in threes: x, y and visibility")
    triples = zip(values[::3], values[1::3], values[2::3], strict=True)
    return [_point(x, y) if finite(visibility) > 0 else None for x, y, visibility in triples]


def marked_point(annotation: Annotation) -> Point | None:
    """The one point that an annotation marks: its keypoint, or the centre of its box or outline."""
    points = keypoints(annotation)
    if points:
        return next(filter(None, points), None)
    if has_box(annotation):
        x, y, width, height = map(finite, annotation["bbox"])
        return _point(x + width / 2, y + height / 2)
    if annotation.get("segmentation"):
        pixels = np.argwhere(drawn_mask([annotation["segmentation"]], None))
        return Point(*pixels.mean(axis=0).tolist()) if len(pixels) else None
    return None


def has_box(annotation: Annotation) -> bool:
    """Whether there is a box, and not the zeros that tools write for none."""
    return any(annotation.get("bbox") or ())


def drawn_mask(segmentations: Sequence[Any], shape: Shape | None) -> Array:
    """The union of some polygon lists and run-length masks. With no `shape`, it is as large as they need."""
    import cv2

    masks = [_decoded(segmentation) for segmentation in segmentations if isinstance(segmentation, Mapping)]
    outlines = [
        outline for polygons in segmentations if not isinstance(polygons, Mapping) for outline in _outlines(polygons)
    ]
    if shape is None:
        shape = masks[0].shape if masks else tuple((np.vstack(outlines).max(axis=0)[::-1] + 1).tolist())
    check_pixel_count(*shape)
    if any(mask.shape != shape for mask in masks):
        raise TubesegError("a run-length mask does not fit its image")
    union = np.zeros(shape, np.uint8)
    for mask in masks:
        union |= mask
    for outline in outlines:
        cv2.fillPoly(union, [outline], 1)
    return union


def mask_fields(mask: Array | None) -> dict[str, Any]:
    """The ``area``, ``bbox`` and run-length ``segmentation`` of an annotation."""
    from pycocotools import mask as run_lengths

    if mask is None or not mask.any():
        return {"area": 0, "bbox": [0, 0, 0, 0], "segmentation": []}
    encoded: Any = run_lengths.encode(np.asfortranarray(mask > 0, np.uint8))
    return {
        "area": int(run_lengths.area(encoded)),
        "bbox": run_lengths.toBbox(encoded).astype(int).tolist(),
        "segmentation": {"size": list(mask.shape), "counts": encoded["counts"].decode()},
    }


def _point(x: Any, y: Any) -> Point:
    return Point(finite(y) - 0.5, finite(x) - 0.5)


def _outlines(polygons: Sequence[Any]) -> list[Array]:
    polygons = polygons if isinstance(polygons[0], list) else [polygons]
    corners = [as_centerline(np.reshape(polygon, (-1, 2))) for polygon in polygons]
    return [np.round(points - 0.5).astype(np.int32) for points in corners]


def _decoded(segmentation: Mapping[str, Any]) -> Array:
    """The codec is C, and believes what it is given, so the runs are checked first."""
    from pycocotools import mask as run_lengths

    rows, cols = map(int, segmentation["size"])
    check_pixel_count(rows, cols)
    counts = segmentation["counts"]
    is_packed = isinstance(counts, str)
    is_whole = PACKED_RUNS.fullmatch(counts) if is_packed else sum(counts) == rows * cols and min(counts) >= 0
    if not is_whole or min(rows, cols) < 1:
        raise TubesegError("a run-length mask is damaged")
    runs: Any = {"size": [rows, cols], "counts": counts}
    with muted_libraries():  # it warns of its own use of numpy
        return run_lengths.decode(runs if is_packed else run_lengths.frPyObjects(runs, rows, cols))

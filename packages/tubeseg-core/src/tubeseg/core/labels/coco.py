"""COCO, read and written. Its points are (x, y) from the first pixel's corner."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tubeseg.core.films.radiograph import check_pixel_count
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, Point, Shape, as_centerline
from tubeseg.core.geometry.masks import mask_centerline
from tubeseg.core.labels.label import Label, airway_labels, from_entry
from tubeseg.core.support.errors import TubesegError, errors_from
from tubeseg.core.support.files import finite

LANDMARKS = {"carina": "carina", "ett_tip": "ett_tip", "tip": "ett_tip"}
ALIASES = {
    "endotracheal_tube": "ett",
    "ngt": "gastric",
    "cvc": "venous",
    "picc": "venous",
    "chest_drain": "drain",
}


def from_coco(content: Mapping[str, Any], folder: Path) -> list[Label]:
    """Categories named ``carina`` or ``ett_tip`` are landmarks, and the others are device types.

    A file with no device category says nothing about devices. In one that has some, each film
    is taken to be fully traced. Keys of our own format on an image are read too.
    """
    names = {entry["id"]: "_".join(entry["name"].lower().split()) for entry in content["categories"]}
    names = {number: ALIASES.get(name, name) for number, name in names.items()}
    by_image = defaultdict(list)
    for annotation in content.get("annotations", ()):
        by_image[annotation["image_id"]].append(annotation)
    labels = []
    for image in content["images"]:
        with errors_from(image["file_name"]):
            shape = int(image["height"]), int(image["width"])
            marks = [(names[annotation["category_id"]], annotation) for annotation in by_image.pop(image["id"], ())]
            devices = tuple(_device(name, mark, shape) for name, mark in marks if name not in LANDMARKS)
            fields = airway_labels(devices) if devices and "ett" in names.values() else {}
            fields |= {LANDMARKS[name]: _point(mark) for name, mark in marks if name in LANDMARKS}
            if fields.get("ett_tip"):
                fields["airway_tube"] = "ett"
            elif "ett" in names.values():
                fields.setdefault("airway_tube", "none")
            record = {
                "devices": [device.to_dict() for device in devices] if set(names.values()) - set(LANDMARKS) else None,
                **{key: value._asdict() if isinstance(value, Point) else value for key, value in fields.items()},
                **image,
                "image": image["file_name"],
                "shape": shape,
            }
            labels.append(Label.from_dict(record, folder))
    if by_image:
        raise TubesegError(f"an annotation refers to image {next(iter(by_image))!r}, which is not listed")
    return labels


def _keypoints(annotation: Mapping[str, Any]) -> Array:
    points = np.reshape(annotation.get("keypoints") or [], (-1, 3)).astype(float)
    return points[points[:, 2] > 0][:, [1, 0]] - 0.5


def _point(annotation: Mapping[str, Any]) -> Point:
    if len(points := _keypoints(annotation)):
        return Point(*map(finite, points[0]))
    x, y, width, height = map(finite, annotation["bbox"])
    return Point(y + height / 2 - 0.5, x + width / 2 - 0.5)


def _device(kind: str, annotation: Mapping[str, Any], shape: Shape) -> Device:
    if "centerline" in annotation:
        return Device(kind, annotation["centerline"])
    if not annotation.get("segmentation"):
        return Device(kind, _keypoints(annotation))
    return from_entry(Device(kind, mask_centerline(_mask(annotation["segmentation"], shape))))


def _mask(segmentation: Any, shape: Shape) -> Array:
    import cv2

    check_pixel_count(*shape)
    if isinstance(segmentation, list):
        mask = np.zeros(shape, np.uint8)
        for outline in segmentation:
            cv2.fillPoly(mask, [np.round(as_centerline(np.reshape(outline, (-1, 2))) - 0.5).astype(np.int32)], 1)
        return mask
    counts = segmentation["counts"]
    runs = _unpacked(counts) if isinstance(counts, str) else counts
    if sum(runs) != shape[0] * shape[1] or min(runs) < 0:
        raise TubesegError("a run-length mask does not fit its image")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(shape, order="F")


def _unpacked(text: str) -> list[int]:
    """COCO's packed runs: signed, five bits a character, each past the third relative to the one two back."""
    runs: list[int] = []
    value = shift = 0
    for code in (byte - 48 for byte in text.encode()):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - (1 << shift if code & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def coco_annotation(device: Device, mask: Array | None) -> dict[str, Any]:
    """A device's COCO fields, less its ids, with an extra (row, col) ``centerline``."""
    annotation: dict[str, Any] = {"iscrowd": 0, "centerline": device.to_dict()["centerline"]}
    if mask is None or not mask.any():
        return annotation | {"area": 0, "bbox": [0, 0, 0, 0], "segmentation": []}
    rows, cols = np.flatnonzero(mask.any(axis=1)).tolist(), np.flatnonzero(mask.any(axis=0)).tolist()
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return annotation | {
        "area": int(mask.sum()),
        "bbox": [cols[0], rows[0], cols[-1] - cols[0] + 1, rows[-1] - rows[0] + 1],
        "segmentation": {
            "size": list(mask.shape),
            "counts": np.diff(changes, prepend=0, append=mask.size).tolist(),
        },
    }


def to_coco(labels: Sequence[Label], annotations: Sequence[Sequence[Mapping[str, Any]]]) -> dict[str, Any]:
    """A COCO file of `labels`, given each one's `coco_annotation`s in the order of its devices."""
    names = sorted({device.type for label in labels for device in label.devices or ()})
    images: list[dict[str, Any]] = []
    entries: list[dict[str, Any]] = []
    for number, (label, marks) in enumerate(zip(labels, annotations, strict=True), 1):
        record = label.to_dict()
        height, width = record.pop("shape")
        if label.devices is not None:
            del record["devices"]
        images.append({"id": number, "file_name": record.pop("image"), "height": height, "width": width, **record})
        for device, mark in zip(label.devices or (), marks, strict=True):
            entries.append(
                {
                    "id": len(entries) + 1,
                    "image_id": number,
                    "category_id": names.index(device.type) + 1,
                    **mark,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    return {
        "info": {"description": "tubeseg labels"},
        "images": images,
        "annotations": entries,
        "categories": categories,
    }

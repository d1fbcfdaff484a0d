"""Writing labels as COCO."""

from collections.abc import Mapping, Sequence
from typing import Any

from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array
from tubeseg.core.labels.coco_shapes import mask_fields
from tubeseg.core.labels.label import Label

OWN_KEYS = ("centerline", "end", "position")


def coco_annotation(device: Device, mask: Array | None) -> dict[str, Any]:
    """A device's COCO fields, less its ids, with our own (row, col) ``centerline``, ``end`` and ``position``."""
    own = {key: value for key, value in device.to_dict().items() if key in OWN_KEYS and value is not None}
    return {"iscrowd": 0, **own, **mask_fields(mask)}


def to_coco(labels: Sequence[Label], annotations: Sequence[Sequence[Mapping[str, Any]]]) -> dict[str, Any]:
    """A COCO file of `labels`, given each one's `coco_annotation`s in the order of its devices."""
    names = sorted({device.type for label in labels for device in label.devices or ()})
    images: list[dict[str, Any]] = []
    entries: list[dict[str, Any]] = []
    for number, (label, marks) in enumerate(zip(labels, annotations, strict=True), 1):
        record = label.to_dict()
        file_name = record.pop("image")
        height, width = record.pop("shape") or (None, None)
        if label.devices:
            del record["devices"]
        images.append({**record, "id": number, "file_name": file_name, "height": height, "width": width})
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

"""Writing a dataset as pictures and labels."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.core.labels.coco import coco_annotation, to_coco
from tubeseg.core.reports.pictures import save_picture
from tubeseg.core.reports.wording import device_type
from tubeseg.core.support.files import replacing, write_json
from tubeseg.synth.dataset import SyntheticDataset
from tubeseg.synth.sample import Sample

TILE_PX = 256
SHEET_SAMPLES, SHEET_COLUMNS = 18, 3


def write_dataset(dataset: SyntheticDataset, out: Path, *, coco: bool, progress: Callable[[int], None]) -> None:
    """Write each sample's image, class mask and recipe, then the labels and a contact sheet."""
    labels, annotations, tiles = [], [], []
    for index in range(len(dataset)):
        sample, label = dataset.labelled(index)
        name = f"{index:06d}"
        save_picture(out / "images" / f"{name}.png", np.round(sample.image * 65535).astype(np.uint16))
        save_picture(out / "masks" / f"{name}.png", sample.class_mask)
        write_json(out / "recipes" / f"{name}.json", json.loads(sample.recipe.to_json()))
        real = (label.devices or ())[: -len(sample.devices) or None]
        # The class mask shows only what was drawn, so it is the whole truth only without real devices.
        mask = None if real else f"masks/{name}.png"
        labels.append(replace(label, image=f"images/{name}.png", mask=mask, columns={"background": label.image}))
        if coco:
            masks = [*[None] * len(real), *sample.device_masks]
            annotations.append(list(map(coco_annotation, label.devices or (), masks, strict=True)))
        if index < SHEET_SAMPLES:
            tiles.append(_tile(sample))
        progress(index + 1)
    if coco:
        write_json(out / "coco.json", to_coco(labels, annotations))
    else:
        with replacing(out / "labels.jsonl") as scratch:
            scratch.write_text("".join(json.dumps(label.to_dict()) + "\n" for label in labels), encoding="utf-8")
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % SHEET_COLUMNS)
    rows = [np.hstack(tiles[first : first + SHEET_COLUMNS]) for first in range(0, len(tiles), SHEET_COLUMNS)]
    save_picture(out / "contact-sheet.png", np.vstack(rows))


def _tile(sample: Sample) -> Array:
    """The image, beside a copy with each device in its type's colour and text in magenta."""
    plain = cv2.cvtColor(cv2.convertScaleAbs(sample.image, alpha=255), cv2.COLOR_GRAY2RGB)
    marked = plain // 2
    marked[sample.text_mask] = (255, 0, 255)
    for device, mask in zip(sample.devices, sample.device_masks, strict=True):
        marked[mask] = tuple(bytes.fromhex(device_type(device.type).colour[1:]))
    return cv2.resize(np.hstack([plain, marked]), (2 * TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA)

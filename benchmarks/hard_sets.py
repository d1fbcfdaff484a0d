"""Labelled sets made from val: degraded as other sources degrade films, and with synthetic devices."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tubeseg.core import Radiograph
from tubeseg.core.geometry import Frame
from tubeseg.core.labels import Label
from tubeseg.synth import Synthesizer

DEGRADATIONS = ("cropped", "tilted", "bordered", "shrunk", "sharpened", "lettered", "recompressed")
COPIES_OF_A_TUBE = 2


class Picture(NamedTuple):
    """Eight-bit pixels, their labels, the JPEG quality to save them at, and the exact mask of any drawn devices."""

    pixels: np.ndarray
    label: Label
    quality: int = 95
    mask: np.ndarray | None = None


def degraded(label: Label, rng: np.random.Generator) -> Picture:
    """The film with each degradation at even odds, its labels, and the JPEG quality to save it at."""
    film, chosen = label.read_film(), {name for name in DEGRADATIONS if rng.random() < 0.5} or {"shrunk"}
    rows, cols = np.round(film.shape * film.spacing.mm / film.spacing.mm.min())
    frame = Frame.of(film.shape).resize((rows, cols))
    if "cropped" in chosen:
        top, left, bottom, right = rng.uniform(0.02, (0.08, 0.14, 0.2, 0.14)) * (frame.shape * 2)
        frame = frame.crop(top, left, (rows - top - bottom, cols - left - right))
    if "tilted" in chosen:
        frame = frame.rotate(rng.choice([-20, 20]))
    pixels, label = frame.apply(film.pixels, fill=0), label.moved(frame)
    frame = Frame.of(pixels.shape)
    if "bordered" in chosen:
        top, left, bottom, right = np.round(rng.uniform(0.02, 0.12, 4) * max(frame.shape))
        frame = frame.crop(-top, -left, (frame.shape[0] + top + bottom, frame.shape[1] + left + right))
    if "shrunk" in chosen:
        frame = frame.resize(tuple(np.round(np.array(frame.shape) * 500 / max(frame.shape))))
    pixels = frame.apply(pixels, fill=rng.choice([0, 1]) if "bordered" in chosen else None)
    if "sharpened" in chosen:
        pixels = pixels + 1.5 * (pixels - cv2.GaussianBlur(pixels, (0, 0), len(pixels) / 300))
    picture = np.uint8(np.clip(pixels, 0, 1) * 255 + 0.5)
    for word in ("AP PORTABLE", "L", "Day 3") if "lettered" in chosen else ():
        at = (rng.uniform((0, 0.05), (0.8, 0.95)) * picture.shape[::-1]).astype(int).tolist()
        cv2.putText(picture, word, at, cv2.FONT_HERSHEY_SIMPLEX, len(picture) / 700, 255, 2, cv2.LINE_AA)
    return Picture(picture, label.moved(frame), int(rng.integers(50, 76)) if "recompressed" in chosen else 95)


def degraded_set(labels: list[Label]) -> Iterator[Picture]:
    """Two copies of each film with an ETT, and one of every fourth film without."""
    rng = np.random.default_rng(1)
    tubes = [label for label in labels if label.airway_tube == "ett"]
    for label in tubes * COPIES_OF_A_TUBE + [label for label in labels if label.airway_tube != "ett"][::4]:
        yield degraded(label, rng)


def drawn(label: Label, rng: np.random.Generator, devices: list[str] | None, **options: dict) -> Picture:
    """`devices` on a real film, which is first dimmed to leave room for them above its brightest tissue."""
    film = label.read_film()
    pixels = film.pixels.copy()
    pixels[0, 0] = 1.1
    background = Radiograph(pixels, film.spacing, age_years=0 if label.is_child else None)
    anatomy = {"carina": label.carina, "landmarks": label.landmarks}
    sample = Synthesizer()(background, rng=rng, devices=devices, options=options, **anatomy)
    mask = None if label.devices else sample.device_masks.any(0)
    return Picture(np.uint8(sample.image * 255 + 0.5), label.with_devices(sample.devices), mask=mask)


def _empty(labels: list[Label], count: int) -> Iterator[Label]:
    return islice(cycle([label for label in labels if label.devices == () and label.carina]), count)


def depth_set(labels: list[Label], count: int = 120) -> Iterator[Picture]:
    """Tips from 30 mm past the carina to 120 mm above it. Every other tube has a gap in its stripe."""
    rng = np.random.default_rng(2)
    for number, (label, distance_mm) in enumerate(
        zip(_empty(labels, count), np.linspace(-30, 120, count), strict=True)
    ):
        has_gap = bool(number % 2)
        picture = drawn(label, rng, ["ett"], ett={"distance_mm": distance_mm, "stub": has_gap})
        yield picture._replace(label=replace(picture.label, columns={"gap": has_gap}))


def low_set(labels: list[Label], count: int = 216) -> Iterator[Picture]:
    """Tips under 20 mm above the carina, where a short tip gives a false `good`. Two in three have a gap."""
    rng = np.random.default_rng(77)
    for number, label in enumerate(_empty(labels, count)):
        yield drawn(label, rng, ["ett"], ett={"distance_mm": rng.uniform(0, 20), "stub": bool(number % 3)})


def airway_set(labels: list[Label], count: int = 200) -> Iterator[Picture]:
    """Gastric tubes that went down a bronchus."""
    rng = np.random.default_rng(3)
    for label in _empty(labels, count):
        yield drawn(label, rng, ["gastric"], gastric={"position": "airway"})


def mask_set(labels: list[Label], count: int = 60) -> Iterator[Picture]:
    """A random choice of devices, with their exact masks."""
    rng = np.random.default_rng(4)
    for label in _empty(labels, count):
        yield drawn(label, rng, None)


def umbilical_set(infants: list[Label], count: int = 60) -> Iterator[Picture]:
    """A UVC, a UAC or both, on the infants who have neither."""
    rng = np.random.default_rng(5)
    free = [label for label in infants if not any(line.type in ("uvc", "uac") for line in label.devices or ())]
    for label in islice(cycle(free), count):
        yield drawn(label, rng, [["uvc"], ["uac"], ["uvc", "uac"]][rng.integers(3)])


def write_set(pictures: Iterator[Picture], folder: Path) -> Path:
    """Save the pictures, and return their label file. A finished set is kept."""
    path = folder / "labels.jsonl"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        lines = []
        for number, (pixels, label, quality, mask) in enumerate(pictures):
            label = replace(label, image=f"{number:04d}.jpg", mask=None if mask is None else f"{number:04d}-mask.png")
            cv2.imwrite(str(folder / label.image), pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
            if mask is not None:
                cv2.imwrite(str(folder / label.mask), np.uint8(mask) * 255)
            lines.append(json.dumps(label.to_dict()) + "\n")
        path.write_text("".join(lines))
    return path

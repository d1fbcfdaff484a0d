"""Labelled sets made from val: degraded as other sources degrade films, and with synthetic tubes at every depth."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tubeseg.core import Radiograph
from tubeseg.core.geometry import Frame
from tubeseg.core.labels import Label
from tubeseg.synth import Synthesizer

DEGRADATIONS = ("cropped", "tilted", "bordered", "shrunk", "sharpened", "lettered", "recompressed")
COPIES_OF_A_TUBE = 3


def degraded(label: Label, rng: np.random.Generator) -> tuple[np.ndarray, Label, int]:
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
    return picture, label.moved(frame), int(rng.integers(50, 76)) if "recompressed" in chosen else 95


def degraded_set(labels: list[Label]) -> Iterator[tuple[np.ndarray, Label, int]]:
    """Three copies of each film with an ETT, and one of every other film without."""
    rng = np.random.default_rng(1)
    tubes = [label for label in labels if label.airway_tube == "ett"]
    for label in tubes * COPIES_OF_A_TUBE + [label for label in labels if label.airway_tube != "ett"][::2]:
        yield degraded(label, rng)


def depth_set(labels: list[Label], count: int = 156) -> Iterator[tuple[np.ndarray, Label, int]]:
    """Tips from 30 mm past the carina to 100 mm above it, on films with no tube in the airway."""
    rng, backgrounds = (
        np.random.default_rng(2),
        [label for label in labels if label.airway_tube == "none" and label.carina],
    )
    for number, distance_mm in enumerate(rng.permutation(np.linspace(-30, 100, count))):
        label = backgrounds[number % len(backgrounds)]
        film = label.read_film()
        headroom = Radiograph(np.where(np.arange(film.pixels.size).reshape(film.shape), film.pixels, 1.1), film.spacing)
        sample = Synthesizer(infant=False)(
            headroom,
            rng=rng,
            carina=label.carina,
            devices=["ett"],
            options={"ett": {"distance_mm": distance_mm}},
        )
        if sample.devices:
            band = f"{min(int(distance_mm + 30) // 26, 4) * 26 - 30:+04d} mm and up"
            yield (
                np.uint8(sample.image * 255 + 0.5),
                replace(label.with_devices(sample.devices), columns={"depth": band}),
                95,
            )


def write_set(films: Iterator[tuple[np.ndarray, Label, int]], folder: Path) -> Path:
    """Save the pictures, and return their label file. A finished set is kept."""
    path = folder / "labels.jsonl"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        lines = []
        for number, (picture, label, quality) in enumerate(films):
            name = f"{number:04d}.jpg"
            cv2.imwrite(str(folder / name), picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
            lines.append(json.dumps(replace(label, image=name).to_dict()) + "\n")
        path.write_text("".join(lines))
    return path

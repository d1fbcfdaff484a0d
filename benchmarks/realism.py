"""Compares drawn tubes with real ones on the same films: ``python benchmarks/realism.py LABELS``."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from timing import table
from tubeseg.core import Radiograph
from tubeseg.core.geometry import Array, resample
from tubeseg.core.labels import read_labels
from tubeseg.synth import Synthesizer
from tubeseg.synth.appearance import Appearance

TYPES = ("ett", "gastric", "venous")
ALONG_MM, ACROSS_MM = 0.5, 0.25
STRETCH = round(15 / ALONG_MM)
OFFSETS_MM = np.arange(-8, 8.1, ACROSS_MM)
DENSE_FROM = 0.7


def straightened(film: Radiograph, centerline: Array) -> Array:
    """The grey levels along (rows) and across (columns) a line."""
    line = gaussian_filter1d(resample(centerline * film.spacing.mm, ALONG_MM), 4, axis=0, mode="nearest")
    tangent = np.gradient(line, axis=0)
    normal = tangent[:, ::-1] * (-1, 1) / np.linalg.norm(tangent, axis=1, keepdims=True).clip(1e-9)
    points = (line[:, None] + OFFSETS_MM[:, None] * normal[:, None]) / film.spacing.mm
    return map_coordinates(film.pixels, points.transpose(2, 0, 1), order=1, mode="nearest")


def stretches(film: Radiograph, centerline: Array) -> Iterator[tuple[float, float, float]]:
    """For each 15 mm: the grey level beside the line, the line's peak over the noise, and its width at half height."""
    strip = straightened(film, centerline)
    for start in range(0, len(strip) - STRETCH, STRETCH):
        block = strip[start : start + STRETCH]
        profile = block.mean(axis=0)
        ridge = profile - gaussian_filter1d(profile, 10)
        crest = np.where(np.abs(OFFSETS_MM) <= 1.25, ridge, -np.inf).argmax()
        from_crest = np.abs(OFFSETS_MM - OFFSETS_MM[crest])
        beside = profile[(from_crest >= 3) & (from_crest <= 4)].mean()
        peak = profile[crest] - beside
        noise = np.std(block[2:] - block[:-2]) / np.sqrt(2)
        width_mm = np.count_nonzero((profile - beside > peak / 2) & (from_crest < 3.5)) * ACROSS_MM
        yield beside, peak / max(noise, 1e-6), width_mm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--split", default="val")
    arguments = parser.parse_args()
    labels = [label for label in read_labels(arguments.labels) if label.split == arguments.split]
    labels = [label for label in labels if label.ett_tip and label.carina and label.spacing and label.devices]

    rng, synthesizer = np.random.default_rng(0), Synthesizer(distractors=False)
    measured = defaultdict(list)
    for label in labels:
        film = label.read_film()
        look = Appearance.of(film.pixels, film.spacing)
        sources = [("real", film, label.devices)]
        for kind in TYPES:
            sample = synthesizer(film, rng=rng, carina=label.carina, landmarks=label.landmarks, devices=[kind])
            sources.append(("drawn", sample.film, sample.devices))
        for source, shown, devices in sources:
            for device in devices:
                for beside, contrast, width_mm in stretches(shown, device.centerline):
                    measured[device.type, source].append((look.density(beside), contrast, width_mm))

    rows = []
    for kind in TYPES:
        for source in ("real", "drawn"):
            density, contrast, width_mm = np.transpose(measured[kind, source])
            medians = [contrast[density < DENSE_FROM], contrast[density >= DENSE_FROM], width_mm]
            rows.append([f"{kind}, {source}", *(f"{np.median(values):.1f}" for values in medians)])
    print(table([f"{len(labels)} films", "Peak over noise", "The same, behind dense tissue", "Width, mm"], rows))


if __name__ == "__main__":
    main()

"""Times the synthesizer on one core: ``python benchmarks/synthesis.py``."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from timing import median_seconds, table
from tubeseg.core import Radiograph
from tubeseg.synth import Recipe, Sample, Synthesizer, chest_phantom

DEVICES = ["ett", "gastric", "venous"]
SAMPLES = 20
LARGE_PX = 3000


def rates(make: Callable[[Recipe], Sample], recipes: Sequence[Recipe]) -> list[str]:
    """Samples a second: with their strokes alone, and with their film-sized arrays."""

    def with_arrays() -> None:
        for sample in map(make, recipes):
            _ = sample.image, sample.class_mask, sample.device_masks

    times = median_seconds(lambda: [make(recipe) for recipe in recipes], 1), median_seconds(with_arrays, 1)
    return [f"{len(recipes) / time:.0f}" for time in times]


def main() -> None:
    cv2.setNumThreads(1)
    rng, synthesizer = np.random.default_rng(0), Synthesizer()
    small, carina = chest_phantom(rng)
    fine, fine_carina = chest_phantom(rng, size_px=LARGE_PX)
    wide = Radiograph(np.pad(small.pixels, (0, LARGE_PX - small.shape[0]), mode="symmetric"), small.spacing)
    recipes = [synthesizer.draw(small, rng=rng, carina=carina, devices=DEVICES) for _ in range(SAMPLES)]
    cases = {
        "512²": lambda _: synthesizer(small, rng=rng, carina=carina, devices=DEVICES),
        "3000², the same strokes": lambda recipe: synthesizer.render(replace(recipe, shape=wide.shape), wide),
        "3000², strokes that grow with the film": lambda _: synthesizer(
            fine, rng=rng, carina=fine_carina, devices=DEVICES
        ),
    }
    heading = ["Three devices and distractors, one core", "Samples a second", "With the image and all masks"]
    print(table(heading, [[title, *rates(make, recipes)] for title, make in cases.items()]))


if __name__ == "__main__":
    main()

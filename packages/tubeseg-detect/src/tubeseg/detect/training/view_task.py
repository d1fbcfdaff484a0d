"""Examples and loss for the view check. Every wrong view is made from an upright film, or drawn."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from tubeseg.core.geometry import Array, Frame
from tubeseg.core.labels import Label
from tubeseg.detect.configs.view import VIEWS, ViewConfig
from tubeseg.detect.training.augment import degrade, log_uniform, random_fill, with_abdomen
from tubeseg.detect.training.films import TrainingFilms
from tubeseg.detect.training.settings import Settings
from tubeseg.detect.view import thumbnail_channels

SIDE_PX = 160
VIEW_SHARES = (0.42, 0.1, 0.1, 0.12, 0.26)
SMALL_CHILD_YEARS = 6


def _framed(rng: np.random.Generator, pixels: Array, centre: Array, extent: Array, tilt: float) -> Array:
    """A square picture of the part of `pixels` with this centre and extent, as shares of its sides."""
    size = np.maximum(extent * pixels.shape, 8)
    top, left = centre * pixels.shape - size / 2
    frame = Frame.of(pixels.shape).crop(top, left, (size[0], size[1])).resize((SIDE_PX, SIDE_PX)).rotate(tilt)
    return (frame.mirror() if rng.random() < 0.3 else frame).apply(pixels, fill=random_fill(rng))


def _field(rng: np.random.Generator, cells: int) -> Array:
    return cv2.resize(rng.random((cells, cells), np.float32), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)


def _limb(rng: np.random.Generator) -> Array:
    """A cylinder of soft tissue around one or two hollow bones."""
    rows, cols = np.mgrid[-1 : 1 : SIDE_PX * 1j, -1 : 1 : SIDE_PX * 1j].astype(np.float32)
    across = cols + rng.normal(0, 0.25) * rows + rng.normal(0, 0.1) * rows**2 + rng.normal(0, 0.15)

    def cylinder(centre: float, radius: float | Array) -> Array:
        return np.sqrt(np.maximum(radius**2 - (across - centre) ** 2, 0))

    limb = cylinder(0, rng.uniform(0.3, 0.9) + rng.normal(0, 0.12) * rows)
    for _ in range(rng.integers(1, 3)):
        centre, radius = rng.normal(0, 0.15), rng.uniform(0.05, 0.18) * (1 + rng.uniform(0, 1.5) * rows**4)
        limb += rng.uniform(1, 4) * (cylinder(centre, radius) - 0.7 * cylinder(centre, 0.65 * radius))
    return (limb / limb.max() + 0.05 * _field(rng, 30)).astype(np.float32)


def _not_a_frontal_chest(rng: np.random.Generator, pixels: Array) -> Array:
    choice = rng.random()
    if choice < 0.15:
        return _limb(rng)
    if choice < 0.28:
        return np.mean([_field(rng, round(log_uniform(rng, 2, 100))) for _ in range(rng.integers(1, 4))], axis=0)
    if choice < 0.55:  # a shoulder, a neck or an abdomen
        centre = np.array(
            [(0.15, 0.12), (0.15, 0.88), (0.1, 0.5), (0.88, 0.5), (0.85, 0.25), (0.85, 0.75)][rng.integers(6)]
        )
        return _framed(rng, pixels, centre, rng.uniform(0.2, 0.36, 2), rng.normal(0, 15))
    # One lung with the spine at its edge, or both laid over each other, stands in for a lateral view.
    one, other = (np.array([0.5, 0.5 + side * rng.uniform(0.2, 0.27)]) for side in rng.permutation([-1, 1]))
    extent = np.array([rng.uniform(0.8, 1), rng.uniform(0.42, 0.56)])
    overlaid = pixels if rng.random() < 0.5 else (pixels + pixels[:, ::-1]) / 2
    return _framed(rng, overlaid, one if rng.random() < 0.5 else other, extent, rng.normal(0, 6))


class ViewTask:
    """Thumbnails of whole films. Patients from 6 to 16 are masked from the child output."""

    kind = "view"

    def __init__(self, labels: Sequence[Label], settings: Settings, config: ViewConfig) -> None:
        self.films = TrainingFilms(labels, settings, SIDE_PX, lambda label: 2 if label.is_child else 1)

    def example(self, rng: np.random.Generator) -> dict[str, Array]:
        scene, view = self.films.furnish(rng, self.films.pick(rng), 0.1), VIEWS[rng.choice(len(VIEWS), p=VIEW_SHARES)]
        is_small = scene.label.is_child and (scene.label.age_years or 0) < SMALL_CHILD_YEARS
        if view == "other":
            pixels = _not_a_frontal_chest(rng, scene.pixels)
        else:
            source = with_abdomen(rng, scene.pixels) if is_small and rng.random() < 0.5 else scene.pixels
            extent = log_uniform(rng, 0.72, 1.25) * rng.uniform(0.88, 1.12, 2)
            tilt = rng.uniform(-30, 30) if rng.random() < 0.35 else rng.normal(0, 4)
            pixels = _framed(rng, source, rng.normal(0.5, 0.05, 2), extent, tilt)
        if view == "negative" or (view == "other" and rng.random() < 0.2):
            pixels = 1 - pixels
        turns = {
            "sideways": rng.choice([1, 3]),
            "upside_down": 2,
            "other": rng.choice([0, 0, 0, 1, 2, 3]),
        }.get(view, 0)
        return {
            "image": thumbnail_channels(degrade(rng, np.ascontiguousarray(np.rot90(pixels, turns), np.float32))),
            "view": np.array(VIEWS.index(view)),
            "child": np.array(is_small, np.float32),
            "age_known": np.array(view == "upright" and (is_small or not scene.label.is_child), np.float32),
        }

    def loss(self, network: nn.Module, image: Tensor, targets: Mapping[str, Tensor]) -> Tensor:
        logits = network(image)
        child = functional.binary_cross_entropy_with_logits(logits[:, -1], targets["child"], targets["age_known"])
        return functional.cross_entropy(logits[:, :-1], targets["view"], label_smoothing=0.02) + 2 * child

"""Pictures that are no frontal chest, drawn or cut from one. They add to the few real ones."""

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Frame
from tubeseg.detect.training.augment import log_uniform, random_fill

SIDE_PX = 160
# (down, across) shares of a chest film: the shoulders, the neck and the upper abdomen.
EDGES_OF_A_CHEST = ((0.15, 0.12), (0.15, 0.88), (0.1, 0.5), (0.88, 0.5), (0.85, 0.25), (0.85, 0.75))


def part_of(shape: tuple[int, ...], centre: Array, extent: Array, tilt_deg: float, side_px: int) -> Frame:
    """A square frame over the part of a film with this centre and extent, as shares of its sides."""
    size = np.maximum(np.round(extent * shape), 8)
    top, left = centre * shape - size / 2
    return Frame.of(shape).crop(top, left, (size[0], size[1])).resize((side_px, side_px)).rotate(tilt_deg)


def not_a_chest(rng: np.random.Generator, chest: Array) -> Array:
    """A limb, a texture, or a small part of `chest`."""
    choice = rng.random()
    if choice < 0.2:
        return _limb(rng)
    if choice < 0.45:
        textures = [_texture(rng, round(log_uniform(rng, 2, 100))) for _ in range(rng.integers(1, 4))]
        return np.mean(textures, axis=0)
    centre = np.array(EDGES_OF_A_CHEST[rng.integers(len(EDGES_OF_A_CHEST))])
    frame = part_of(chest.shape, centre, rng.uniform(0.2, 0.34, 2), rng.normal(0, 15), SIDE_PX)
    return frame.apply(chest, fill=random_fill(rng))


def _texture(rng: np.random.Generator, cells: int) -> Array:
    return cv2.resize(rng.random((cells, cells), np.float32), (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)


def _limb(rng: np.random.Generator) -> Array:
    """A cylinder of soft tissue around up to two hollow bones."""
    rows, cols = np.mgrid[-1 : 1 : SIDE_PX * 1j, -1 : 1 : SIDE_PX * 1j].astype(np.float32)
    across = cols + rng.normal(0, 0.25) * rows + rng.normal(0, 0.1) * rows**2 + rng.normal(0, 0.15)

    def cylinder(centre: float, radius: float | Array) -> Array:
        return np.sqrt(np.maximum(radius**2 - (across - centre) ** 2, 0))

    limb = cylinder(0, rng.uniform(0.3, 1) + rng.normal(0, 0.12) * rows)
    for _ in range(rng.integers(0, 3)):
        centre, radius = rng.normal(0, 0.15), rng.uniform(0.05, 0.18) * (1 + rng.uniform(0, 1.5) * rows**4)
        limb += rng.uniform(1, 4) * (cylinder(centre, radius) - 0.7 * cylinder(centre, 0.65 * radius))
    return (limb / limb.max() + rng.uniform(0, 0.06) * _texture(rng, 30)).astype(np.float32)

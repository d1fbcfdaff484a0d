"""The wires and plates that clutter is made of. Places are in `Anatomy`'s millimetres, and widths in real ones."""

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.devices import Anatomy, CrossSection, Markings
from tubeseg.core.geometry import Array
from tubeseg.synth.recipe import Plate, Stroke

Item = Stroke | Plate
UNMARKED = Markings()


def tube(
    kind: str, anatomy: Anatomy, points_mm: ArrayLike, section: CrossSection, markings: Markings = UNMARKED
) -> Stroke:
    """A stroke that is no device."""
    points = tuple(anatomy.to_pixels(points_mm))
    return Stroke(kind=kind, is_device=False, points=points, section=section, markings=markings)


def wire(width_mm: float, attenuation: float) -> CrossSection:
    """A solid cross-section."""
    return CrossSection(width_mm, 0, wall_attenuation=attenuation)


def plate(kind: str, anatomy: Anatomy, outline_mm: ArrayLike, attenuation: float) -> Plate:
    """A flat object."""
    return Plate(kind=kind, outline=tuple(anatomy.to_pixels(outline_mm)), weight=attenuation)


def direction(angle: float) -> Array:
    """The unit vector that is `angle` radians from straight down."""
    return np.array([np.cos(angle), np.sin(angle)])


def oval(centre: ArrayLike, radii: ArrayLike, *, angle: float = 0.0, squareness: float = 0.0) -> Array:
    """The outline of an ellipse, or as `squareness` nears 1, of a rectangle."""
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    outline = np.sign(circle) * np.abs(circle) ** (1 - squareness) * np.asarray(radii)
    return np.asarray(centre) + outline @ np.array([direction(angle), direction(angle + np.pi / 2)])


def loop(centre: ArrayLike, radii: ArrayLike) -> Array:
    """The control points of a ring whose ends overlap."""
    turns = np.linspace(0, 2.3 * np.pi, 11)
    return np.asarray(centre) + np.stack([np.sin(turns), np.cos(turns)], axis=1) * np.asarray(radii)


def slack(rng: np.random.Generator, start: ArrayLike, end: ArrayLike, sd_mm: float) -> Array:
    """The control points of a loose cable between two places."""
    points = np.linspace(np.asarray(start, dtype=float), np.asarray(end, dtype=float), rng.integers(5, 8))
    points[1:-1] += rng.normal(0, sd_mm, (len(points) - 2, 2))
    return points

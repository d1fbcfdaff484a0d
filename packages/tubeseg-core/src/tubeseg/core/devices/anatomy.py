"""The patient's frame of reference."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array, Point, Shape, Spacing

INFANT_BELOW_SIZE = 0.65

# Medians of the training films, in `Anatomy`'s millimetres.
ADULT_LANDMARKS_MM = {"right_dome": (95, -81), "left_dome": (110, 89), "hiatus": (127, 26), "cavoatrial": (37, -25)}
INFANT_LANDMARKS_MM = {"right_dome": (115, -76), "left_dome": (129, 94), "hiatus": (141, 28), "cavoatrial": (32, -34)}


@dataclass(frozen=True)
class Anatomy:
    """Where the patient lies on a film.

    Courses are written once, for an adult, as (down, left) millimetres from the carina, where left
    is the patient's and so the picture's right. `size` scales them: 1 for an adult, about 0.3 for
    a newborn. `trachea_slope` is how far the trachea leans left per millimetre upwards.

    Attributes
    ----------
    landmarks
        Those of ``right_dome``, ``left_dome``, ``hiatus`` and ``cavoatrial`` that are known, in pixels.
    tilt_deg
        How far the body is turned on the film. If positive, its feet point to the picture's right.
    shape
        The film's, if it is known.
    """

    carina: Point
    spacing: Spacing
    size: float = 1.0
    trachea_slope: float = 0.0
    _: KW_ONLY
    landmarks: Mapping[str, Point] = field(default_factory=dict, hash=False)
    tilt_deg: float = 0.0
    shape: Shape | None = None

    @property
    def is_infant(self) -> bool:
        """Whether infant devices and sizes apply."""
        return self.size < INFANT_BELOW_SIZE

    def to_pixels(self, points_mm: ArrayLike) -> Array:
        """Map (n, 2) adult millimetres from the carina to (row, col) on the film."""
        points = np.array(points_mm, dtype=float)
        points[:, 1] += self.trachea_slope * np.maximum(-points[:, 0], 0)
        return points @ self._rotation * self.size / self.spacing.mm + self.carina

    def landmark_mm(self, name: str) -> Array:
        """A landmark's (down, left) adult millimetres from the carina: the typical ones if it is not known."""
        if name not in self.landmarks:
            typical = INFANT_LANDMARKS_MM if self.is_infant else ADULT_LANDMARKS_MM
            return np.array(typical[name], dtype=float)
        offset_mm = np.subtract(self.landmarks[name], self.carina) * self.spacing.mm
        return offset_mm / self.size @ self._rotation.T

    def on_film(self, points_mm: ArrayLike, *, margin_mm: float = 0.0) -> Array:
        """Whether each point lies at least `margin_mm` inside the film. All do if its shape is not known."""
        pixels = self.to_pixels(points_mm)
        if self.shape is None:
            return np.ones(len(pixels), bool)
        margin = margin_mm * self.size / self.spacing.mm
        return ((pixels >= margin) & (pixels <= np.array(self.shape) - 1 - margin)).all(axis=1)

    @property
    def _rotation(self) -> Array:
        tilt = np.radians(self.tilt_deg)
        return np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])

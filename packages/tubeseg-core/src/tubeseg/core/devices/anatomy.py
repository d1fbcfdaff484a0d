"""The patient's frame of reference, and a device's route within it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry import Array, Point, Spacing

TipStyle = Literal["plain", "bevel", "weighted"]


@dataclass(frozen=True)
class Anatomy:
    """Where the patient lies on a film.

    Courses are written once, for an adult, as (down, left) millimetres from the carina, where left
    is the patient's and so the picture's right. `size` scales them: 1 for an adult, about 0.3 for
    a newborn. `trachea_slope` is how far the trachea leans left per millimetre upwards.
    """

    carina: Point
    spacing: Spacing
    size: float = 1.0
    trachea_slope: float = 0.0

    @property
    def is_infant(self) -> bool:
        """Whether infant devices and sizes apply."""
        return self.size < 0.65

    def to_pixels(self, points_mm: ArrayLike) -> Array:
        """Map (n, 2) adult millimetres from the carina to (row, col) on the film."""
        points = np.array(points_mm, dtype=float)
        points[:, 1] += self.trachea_slope * np.maximum(-points[:, 0], 0)
        return points * self.size / self.spacing.mm + self.carina


@dataclass(frozen=True)
class Course:
    """A route from entry to tip: the control points of a B-spline, in `Anatomy`'s millimetres.

    The curve starts at the first point, ends at the last and is drawn towards the others.
    `side_holes_mm` are distances back from the tip at which the stripe is broken. A tube that
    enters `end_on`, along the beam, shows a ring there.
    """

    points_mm: ArrayLike
    tip: TipStyle = "plain"
    side_holes_mm: tuple[float, ...] = ()
    end_on: bool = False

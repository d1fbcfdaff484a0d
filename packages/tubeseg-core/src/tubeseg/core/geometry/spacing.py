"""The physical size of a pixel, and where that knowledge came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tubeseg.core.geometry.points import Array
from tubeseg.core.support.errors import TubesegError


@dataclass(frozen=True)
class Spacing:
    """Millimetres between the centres of neighbouring rows and of neighbouring columns.

    `source` is ``"user"`` or the DICOM keyword that gave the values.
    """

    row_mm: float
    col_mm: float
    source: str = "user"

    def __post_init__(self) -> None:
        if not all(math.isfinite(mm) and mm > 0 for mm in (self.row_mm, self.col_mm)):
            raise TubesegError(f"a spacing must be positive, not {self.row_mm}, {self.col_mm}")

    @classmethod
    def of(cls, value: SpacingLike, source: str = "user") -> Spacing:
        """Make a spacing from one number or a (row, col) pair."""
        if isinstance(value, Spacing):
            return value
        values = np.asarray(value, dtype=float).ravel()
        if len(values) not in (1, 2):
            raise TubesegError(f"a spacing is one number or two, not {len(values)}")
        return cls(float(values[0]), float(values[-1]), source)

    @property
    def mm(self) -> Array:
        """The pair that turns (row, col) pixels into millimetres by multiplication."""
        return np.array([self.row_mm, self.col_mm])


SpacingLike = Spacing | float | Sequence[float] | Array

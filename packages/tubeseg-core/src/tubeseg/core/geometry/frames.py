"""Crops, resizes and rotations that remember how to map coordinates back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tubeseg.core.geometry.points import Array, Shape
from tubeseg.core.geometry.spacing import Spacing

AVERAGE_BELOW_SCALE = 0.75  # interpolation alone would skip pixels


@dataclass(frozen=True, eq=False)
class Frame:
    """A pixel grid laid over a source image.

    `matrix` is the 3×3 affine map from the source's (row, col, 1) to the frame's. Each method
    returns a new frame over the same source, so steps chain and the image is resampled once.
    """

    matrix: Array
    shape: Shape

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Frame:
        """The source's own grid."""
        return cls(np.eye(3), (shape[0], shape[1]))

    @property
    def zoom(self) -> float:
        """How many of this frame's pixels span one of the source's, as a geometric mean."""
        return float(np.sqrt(abs(np.linalg.det(self.matrix[:2, :2]))))

    def crop(self, top: float, left: float, shape: Shape) -> Frame:
        """Take `shape` pixels starting at (`top`, `left`). They may overhang the edges."""
        return self._then(np.eye(2), -np.array([top, left]), shape)

    def resize(self, shape: Shape) -> Frame:
        """Cover the same area with `shape` pixels."""
        scale = np.divide(shape, self.shape)
        return self._then(np.diag(scale), (scale - 1) / 2, shape)

    def rotate(self, degrees: float) -> Frame:
        """Turn the picture anticlockwise about its centre."""
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turn, centre = np.array([[cos, -sin], [sin, cos]]), (np.array(self.shape) - 1) / 2
        return self._then(turn, centre - turn @ centre, self.shape)

    def mirror(self) -> Frame:
        """Swap left and right."""
        return self._then(np.diag([1, -1]), np.array([0, self.shape[1] - 1]), self.shape)

    def inverse(self, source_shape: Shape) -> Frame:
        """The source's grid, as a frame over this frame's pixels."""
        return Frame(np.linalg.inv(self.matrix), source_shape)

    def to_frame(self, points: ArrayLike) -> Array:
        """Map (..., 2) source coordinates into this frame."""
        return np.asarray(points) @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def to_source(self, points: ArrayLike) -> Array:
        """Map (..., 2) frame coordinates back to the source."""
        return (np.asarray(points) - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T

    def spacing(self, source: Spacing) -> Spacing:
        """The size of this frame's pixels, given that of the source's."""
        steps_mm = np.linalg.inv(self.matrix[:2, :2]) * source.mm[:, None]
        return Spacing.of(np.hypot(*steps_mm), source.source)

    def apply(self, pixels: Array, *, fill: float | None = None) -> Array:
        """Resample the source's `pixels` onto this frame, averaging where it shrinks them.

        Beyond the source's edges lies `fill`, or the nearest edge pixel.
        """
        import cv2

        matrix = self.matrix
        scale = np.minimum(np.hypot(*matrix[:2, :2]), 1)
        if scale.min() < AVERAGE_BELOW_SCALE:
            pixels, shrunk = self._shrunk(pixels, scale)
            matrix = matrix @ np.linalg.inv(shrunk.matrix)
        return cv2.warpAffine(
            pixels,
            matrix[[1, 0]][:, [1, 0, 2]],  # OpenCV counts (x, y)
            self.shape[::-1],
            flags=cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT,
            borderValue=float(fill or 0),
        )

    def _shrunk(self, pixels: Array, scale: Array) -> tuple[Array, Frame]:
        """The part of `pixels` under this frame, averaged down by `scale`, and the frame that it then has."""
        import cv2

        source_shape = np.array(pixels.shape[:2])
        corners = self.to_source(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.shape - 0.5) + 0.5
        low = np.clip(np.floor(corners.min(0) + 1e-6), 0, source_shape - 1).astype(int)
        high = np.clip(np.ceil(corners.max(0) - 1e-6), low + 1, source_shape).astype(int)
        part = pixels[low[0] : high[0], low[1] : high[1]]
        rows, cols = np.maximum(np.round((high - low) * scale), 1).astype(int).tolist()
        frame = Frame.of(pixels.shape).crop(low[0], low[1], part.shape[:2]).resize((rows, cols))
        # Halving is several times quicker than averaging by an uneven factor.
        while (np.array(part.shape[:2]) % 2 == 0).all() and part.shape[0] > 2.5 * rows and part.shape[1] > 2.5 * cols:
            part = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.resize(part, (cols, rows), interpolation=cv2.INTER_AREA), frame

    def _then(self, linear: Array, shift: Array, shape: Shape) -> Frame:
        step = np.eye(3)
        step[:2, :2], step[:2, 2] = linear, shift
        return Frame(step @ self.matrix, (int(shape[0]), int(shape[1])))

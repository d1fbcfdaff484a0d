"""What a background film implies for the things drawn on it. Each measure reads a fixed number of pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from tubeseg.core.geometry import Array, Spacing

DETAIL_MM = 2.5
DETAIL_GAIN = 2.2
SAMPLES_PER_SIDE = 72
MAP_SIDE = 256


def levels_at(pixels: Array, rows: Array, cols: Array) -> Array:
    """The grey levels at `rows` and `cols`, or at the nearest edge."""
    rows, cols = np.clip(rows, 0, pixels.shape[0] - 1), np.clip(cols, 0, pixels.shape[1] - 1)
    return pixels[rows.astype(np.intp), cols.astype(np.intp)]


@dataclass(frozen=True)
class Appearance:
    """A film's grey range, the contrast of a unit of attenuation on it, its blur and its noise."""

    dark: float
    bright: float
    contrast: float
    blur_px: float
    noise: float

    @classmethod
    def of(cls, pixels: Array, spacing: Spacing) -> Appearance:
        """Measure the middle of a film."""
        rows, cols = np.meshgrid(*(np.linspace(0.15, 0.85, 40) * side for side in pixels.shape), indexing="ij")
        levels = levels_at(pixels, rows, cols)

        def curvature(lag: int) -> float:
            return float(
                np.abs(levels_at(pixels, rows, cols - lag) + levels_at(pixels, rows, cols + lag) - 2 * levels).mean()
            )

        dark, bright = np.quantile(levels, [0.03, 0.99]).tolist()
        finest, coarser = curvature(1), curvature(2)
        detail = curvature(max(1, round(pixels.shape[1] / 130)))  # ribs and vessels, about 3 mm
        # White noise bends as much over one pixel as over two; a smooth film bends four times less.
        blur_px = float(np.interp(coarser / max(finest, 1e-6), [1.1, 2, 3.5], [0.55, 0.75, 1.4]))
        contrast = max(0.43 * detail**0.6 * (bright - dark) ** 0.4, 0.015)
        return cls(dark, bright, float(contrast), blur_px, finest / 2)

    def transmission(self, levels: Array) -> Array:
        """The share of a tube's contrast left behind tissue this bright, where scatter washes it out."""
        return 1.25 - 0.65 * self.density(levels) ** 2

    def density(self, levels: Array) -> Array:
        """Grey levels from 0 in the lungs to about 1 in the densest tissue."""
        return np.clip((levels - self.dark) / max(self.bright - self.dark, 0.05), 0, 1.1)


def local_contrast(pixels: Array, spacing: Spacing, look: Appearance) -> Array:
    """A coarse map of the contrast of a unit of attenuation, across the whole film.

    Scatter and the maker's processing flatten a tube as they flatten the tissue around it. So
    a real tube's contrast follows the detail within a few centimetres, and falls where the film
    is bright. The constants are fitted to the tubes traced on the training films.
    """
    rows, cols = (np.linspace(0, side - 1, SAMPLES_PER_SIDE).astype(np.intp) for side in pixels.shape)
    row_lag, col_lag = np.maximum(DETAIL_MM / spacing.mm, 1).round().astype(int)

    def shifted(down: int, right: int) -> Array:
        return pixels[
            np.ix_(np.clip(rows + down, 0, pixels.shape[0] - 1), np.clip(cols + right, 0, pixels.shape[1] - 1))
        ]

    levels = shifted(0, 0)
    vertical = np.abs(shifted(-row_lag, 0) + shifted(row_lag, 0) - 2 * levels)
    horizontal = np.abs(shifted(0, -col_lag) + shifted(0, col_lag) - 2 * levels)
    # Averaging square roots keeps a few strong edges, such as real tubes, from counting for much.
    root_detail = cv2.GaussianBlur(np.sqrt(vertical) + np.sqrt(horizontal), (0, 0), 2.0) / 2
    gain = np.clip(DETAIL_GAIN * root_detail / np.sqrt(look.contrast), 0.5, 2.5)
    density = cv2.GaussianBlur(look.density(levels), (0, 0), 0.7)
    return cv2.resize(look.contrast * gain * np.exp(-1.1 * density**2), (MAP_SIDE, MAP_SIDE))

"""What a background film implies for the things drawn on it. Each measure reads a fixed number of pixels."""

from dataclasses import dataclass

import numpy as np

from tubeseg.core.geometry import Array, Spacing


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
    def of(cls, pixels: Array, spacing: Spacing) -> "Appearance":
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
        density = np.clip((levels - self.dark) / max(self.bright - self.dark, 0.05), 0, 1.1)
        return 1.25 - 0.65 * density**2

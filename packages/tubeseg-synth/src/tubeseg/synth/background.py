"""What a background film implies for the things drawn on it. Each measure reads a fixed number of pixels."""

from dataclasses import dataclass

import numpy as np

from tubeseg.core.devices import Anatomy
from tubeseg.core.films import Radiograph
from tubeseg.core.films.radiograph import TYPICAL_WIDTH_MM
from tubeseg.core.geometry import Array, Point, Spacing

CARINA_PRIOR = (0.40, 0.49)  # the training films' median, as shares of the height and the width


def _at(pixels: Array, rows: Array, cols: Array) -> Array:
    rows, cols = np.clip(rows, 0, pixels.shape[0] - 1), np.clip(cols, 0, pixels.shape[1] - 1)
    return pixels[rows.astype(np.intp), cols.astype(np.intp)]


def estimate_anatomy(film: Radiograph, carina: Point | None, *, infant: bool | None) -> Anatomy:
    """Place the patient on `film`.

    The patient is taken to fill the film. Where it has no spacing, devices are sized for a film
    39 cm wide, or less by the patient's age. That guess sizes the drawing and is never a label.
    """
    age = film.age_years if infant is None else 0.0 if infant else None
    typical = 1.0 if age is None else float(np.interp(age, [0, 1, 5, 16], [0.32, 0.45, 0.62, 1]))
    spacing = film.spacing or Spacing.of(typical * TYPICAL_WIDTH_MM / film.shape[1], "guessed")
    extent = float(np.sqrt(np.prod(film.shape * spacing.mm))) / TYPICAL_WIDTH_MM
    size = 1.0 if extent > 0.8 or infant is False else extent
    if infant or size < 0.7:  # an infant's film is as long as it likes, and wider than its chest
        size = min(0.75 * film.shape[1] * spacing.col_mm / TYPICAL_WIDTH_MM, 0.6)
    if carina is None:
        return Anatomy(Point(*np.multiply(CARINA_PRIOR, film.shape).tolist()), spacing, size)
    carina = Point(float(carina[0]), float(carina[1]))
    return Anatomy(carina, spacing, size, _trachea_slope(film.pixels, carina, spacing.mm / size))


def _trachea_slope(pixels: Array, carina: Point, mm: Array) -> float:
    """The lean of the darkest column of air that rises from the carina."""
    slopes = np.linspace(-0.4, 0.4, 33)
    up, across = np.linspace(20, 105, 40)[:, None], np.array([-14, -11, -4, 0, 4, 11, 14])
    levels = _at(pixels, carina.row - up / mm[0], carina.col + (slopes[:, None, None] * up + across) / mm[1]).mean(1)
    darkness = np.minimum(levels[:, :2].mean(1), levels[:, 5:].mean(1)) - levels[:, 2:5].mean(1)
    return float(slopes[np.argmax(darkness - 0.12 * slopes**2)])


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
        levels = _at(pixels, rows, cols)

        def curvature(lag: int) -> float:
            return float(np.abs(_at(pixels, rows, cols - lag) + _at(pixels, rows, cols + lag) - 2 * levels).mean())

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

"""Turns attenuation into grey levels on one background."""

import numpy as np

from tubeseg.core.geometry import Array
from tubeseg.synth.appearance import Appearance, local_contrast
from tubeseg.synth.brush import Ink
from tubeseg.synth.recipe import Recipe

ANTIALIAS_PX = 0.4


class PaperBlend:
    """Each thing peaks at its weight, whatever lies under it."""

    blur_px = ANTIALIAS_PX

    def __call__(self, ink: Ink, weight: float) -> Array:
        """The grey levels to add at `ink`'s pixels."""
        return weight * ink.values / ink.values.max(initial=1e-6)


class PhysicalBlend:
    """Contrast, blur and noise follow the background."""

    def __init__(self, recipe: Recipe, background: Array) -> None:
        self._recipe, self._background = recipe, background
        self._rng = np.random.default_rng(recipe.seed)
        self._look = Appearance.of(background, recipe.spacing)
        self._contrast_map = local_contrast(background, recipe.spacing, self._look) if recipe.blend == "local" else None
        self.blur_px = self._look.blur_px

    def __call__(self, ink: Ink, weight: float) -> Array:
        """The grey levels to add at `ink`'s pixels."""
        rows, cols = np.divmod(ink.pixels, self._recipe.shape[1])
        if self._contrast_map is None:
            added = weight * self._look.contrast * ink.values
            added *= self._look.transmission(self._background.take(ink.pixels))
        else:
            height, width = self._recipe.shape
            side = len(self._contrast_map)
            added = weight * ink.values * self._contrast_map[rows * side // height, cols * side // width]
        added *= self._unevenness(rows, cols)
        # Fewer photons pass a tube, so its shadow is noisier than the film around it.
        added += self._rng.standard_normal(len(added), np.float32) * self._look.noise * np.minimum(2 * added, 0.5)
        return added

    def _unevenness(self, rows: Array, cols: Array) -> Array:
        """Slow changes of contrast along a tube, from motion and the tissue that it passes."""
        at_mm = (np.stack([rows, cols], axis=1) * self._recipe.spacing.mm).astype(np.float32)
        frequencies = self._rng.normal(0, 0.07, (2, 3)).astype(np.float32)
        phases = self._rng.uniform(0, 7, 3).astype(np.float32)
        return 1 + 0.13 * np.sin(at_mm @ frequencies + phases).sum(axis=1)

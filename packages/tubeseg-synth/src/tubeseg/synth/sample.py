"""A recipe rendered on a background."""

from functools import cached_property

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.findings import Device
from tubeseg.core.geometry import Array, Point
from tubeseg.core.support.errors import TubesegError
from tubeseg.synth.blending import PaperBlend, PhysicalBlend
from tubeseg.synth.brush import Ink, sweep
from tubeseg.synth.lettering import stamp
from tubeseg.synth.plates import fill
from tubeseg.synth.recipe import Recipe

BACKGROUND, CATHETER, TEXT = range(3)


class Sample:
    """A synthetic film and its labels.

    Rendering touches only the pixels near each stroke. The film-sized arrays are made on first use.

    Attributes
    ----------
    recipe
        What was drawn.
    devices
        The type, centreline, end and position of each device that shows on the film. A centreline
        follows the stripe where there is one, as the labels of real films do.
    """

    def __init__(self, recipe: Recipe, background: Radiograph) -> None:
        if background.shape != recipe.shape:
            raise TubesegError(f"the recipe is for a film of {recipe.shape} pixels, not {background.shape}")
        self.recipe, self.background = recipe, background
        blend = PaperBlend() if recipe.blend == "paper" else PhysicalBlend(recipe, background.pixels)
        self._layers: list[tuple[Array, Array]] = []
        self._device_inks: list[Ink] = []
        devices = []
        for stroke in recipe.strokes:
            ink = sweep(
                stroke, recipe.shape, recipe.spacing, blur_px=blend.blur_px, edge_enhancement=recipe.edge_enhancement
            )
            self._layers.append((ink.pixels, blend(ink, stroke.weight)))
            if ink.centerline is not None:
                self._device_inks.append(ink)
                devices.append(
                    Device(stroke.kind, ink.centerline, found_by="synthesis", end=ink.end, position=stroke.position)
                )
        self.devices = tuple(devices)
        for plate in recipe.plates:
            ink = fill(plate, recipe.shape, blur_px=blend.blur_px)
            self._layers.append((ink.pixels, blend(ink, plate.weight)))
        self._text_inks = [stamp(lettering, recipe.shape) for lettering in recipe.letters]
        for lettering, ink in zip(recipe.letters, self._text_inks, strict=True):
            self._layers.append((ink.pixels, lettering.weight * ink.values))

    @cached_property
    def image(self) -> Array:
        """(rows, cols) float32 from 0 to 1."""
        image = self.background.pixels.copy()
        flat = image.reshape(-1)
        for pixels, added in self._layers:
            flat[pixels] = np.clip(flat[pixels] + added, 0, 1)
        return image

    @property
    def film(self) -> Radiograph:
        """The image with the background's spacing and age, ready for a pipeline."""
        return Radiograph(self.image, self.background.spacing, age_years=self.background.age_years)

    @cached_property
    def class_mask(self) -> Array:
        """(rows, cols) uint8: 0 for background, 1 for catheter, 2 for text. Distractors are background."""
        mask = np.zeros(self.recipe.shape, np.uint8)
        for value, inks in ((TEXT, self._text_inks), (CATHETER, self._device_inks)):
            for ink in inks:
                mask.put(ink.pixels[ink.covered], value)
        return mask

    @property
    def text_mask(self) -> Array:
        """(rows, cols) bool, true on letters."""
        return self.class_mask == TEXT

    @cached_property
    def device_masks(self) -> Array:
        """(devices, rows, cols) bool. Masks overlap where devices cross."""
        masks = np.zeros((len(self.devices), *self.recipe.shape), bool)
        for mask, ink in zip(masks, self._device_inks, strict=True):
            mask.put(ink.pixels[ink.covered], True)
        return masks

    @property
    def centerlines(self) -> list[Array]:
        """Each device's (n, 2) (row, col) points, from entry to tip."""
        return [device.centerline for device in self.devices]

    @property
    def tips(self) -> list[Point]:
        """Each device's tip, or where it leaves the film."""
        return [device.tip for device in self.devices]

    @property
    def types(self) -> list[str]:
        """Each device's type."""
        return [device.type for device in self.devices]

"""The labelled films of a run, held small, with synthetic devices added on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array
from tubeseg.core.labels import Label
from tubeseg.core.plugins import SynthesizerRole, installed
from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.preprocessing import stretch
from tubeseg.detect.training.settings import Settings

OVERSAMPLING = 1.25  # films are held finer than the network sees them, to leave room for zooming in
CACHE_BYTES = 4 << 30
PHANTOM_SHARE = 0.03
LEVELS = 57_500


@dataclass(frozen=True)
class Scene:
    """One film, ready to be cropped. `text` marks synthetic letters."""

    pixels: Array
    label: Label
    text: Array | None = None


class TrainingFilms:
    """Draws films at random, in proportion to `weight`; one of weight 0 is never used.

    Phantoms make up 3% of the films when there is a synthesizer, so that the demo's is no stranger.
    """

    def __init__(
        self, labels: Sequence[Label], settings: Settings, side_px: int, weight: Callable[[Label], float]
    ) -> None:
        self.side_px = round(side_px * OVERSAMPLING)
        self.synthesizer: SynthesizerRole | None = None
        if settings.synthesizer:
            self.synthesizer = installed().get("synthesizers", settings.synthesizer).load()
        allowed = [label for label in labels if settings.real_devices or label.devices == ()]
        self.labels = [label for label in allowed if weight(label) > 0]
        if not self.labels:
            raise TubesegError(f"none of the {len(labels)} training films has the labels that this run needs")
        weights = np.array([weight(label) for label in self.labels], dtype=float)
        self.chances = weights / weights.sum()
        self._cache: dict[int, tuple[Array, Label]] = {}

    def pick(self, rng: np.random.Generator) -> Scene:
        """A film as it was labelled."""
        if self.synthesizer and rng.random() < PHANTOM_SHARE:
            film, carina = self.synthesizer.phantom(rng)
            label = Label(image="phantom", spacing=film.spacing, airway_tube="none", carina=carina, devices=())
            pixels, label = self._shrink(film, label)
        else:
            pixels, label = self._load(int(rng.choice(len(self.labels), p=self.chances)))
        return Scene(pixels * np.float32(1 / LEVELS), label)

    def furnish(
        self, rng: np.random.Generator, scene: Scene, share: float, devices: Sequence[str] | None = None
    ) -> Scene:
        """By the chance `share`, add `devices`, or a random choice of them."""
        if self.synthesizer is None or rng.random() >= share:
            return scene
        label = scene.label
        film = Radiograph(scene.pixels, label.spacing, age_years=label.age_years)
        sample = self.synthesizer(film, rng=rng, carina=label.carina, devices=devices, exclude=label.taken_types)
        return Scene(sample.image, label.with_devices(sample.devices), sample.text_mask)

    def _load(self, index: int) -> tuple[Array, Label]:
        held = self._cache.get(index) or self._shrink(self.labels[index].read_film(), self.labels[index])
        if len(self._cache) * held[0].nbytes < CACHE_BYTES:
            self._cache[index] = held
        return held

    def _shrink(self, film: Radiograph, label: Label) -> tuple[Array, Label]:
        frame = film.upright_frame(self.side_px)
        # Leave headroom above the brightest tissue, for the tubes that are drawn over it.
        pixels = np.clip(stretch(frame.apply(film.pixels)), 0, 1.15)
        pixels[0, 0] = 1.15
        label = replace(label, spacing=film.spacing, age_years=film.age_years)
        return (pixels * (LEVELS / 1.15)).astype(np.uint16), label.moved(frame)

"""The labelled films of a run, held as the networks see them, with synthetic devices added on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array
from tubeseg.core.labels import Label
from tubeseg.core.plugins import SynthesizerRole, installed
from tubeseg.core.support.errors import TubesegError
from tubeseg.detect.preprocessing import BRIGHTEST, DARKEST, stretch
from tubeseg.detect.training.settings import Settings

CACHE_BYTES = 4 << 30
PHANTOM_SHARE = 0.04
INFANT_PHANTOM_SHARE = 0.2
AIRWAY_SHARE = 0.35
"""Of an adult's synthetic gastric tubes, those sent into a lung on purpose. Real films hold almost none."""
GREY_STEP = np.float32((BRIGHTEST - DARKEST) / np.iinfo(np.uint16).max)

type Options = Mapping[str, Mapping[str, object]]


@dataclass(frozen=True)
class Scene:
    """One film, ready to be cropped, with the grey levels of `preprocessing.working_image`.

    `sample` is what the synthesizer drew on it, if anything. Its devices are the last of the label's.
    """

    pixels: Array
    label: Label
    sample: Any = None


class TrainingFilms:
    """Draws films at random, in proportion to `weight`; one of weight 0 is never used.

    A few are phantoms when there is a synthesizer, so that the demo's is no stranger.
    """

    def __init__(
        self, labels: Sequence[Label], settings: Settings, side_px: int, weight: Callable[[Label], float]
    ) -> None:
        self.side_px = side_px
        self.synthesizer: SynthesizerRole | None = None
        if settings.synthesizer:
            self.synthesizer = installed().get("synthesizers", settings.synthesizer).load()
        self.phantom_share = PHANTOM_SHARE if self.synthesizer and settings.recipe != "paper" else 0.0
        allowed = [label for label in labels if settings.real_devices or label.devices == ()]
        self.labels = [label for label in allowed if weight(label) > 0]
        if not self.labels:
            raise TubesegError(f"none of the {len(labels)} films has the labels that this run needs")
        weights = np.array([weight(label) for label in self.labels], dtype=float)
        self.chances = weights / weights.sum()
        self._cache: dict[int, tuple[Array, Label]] = {}

    def pick(self, rng: np.random.Generator) -> Scene:
        """A film as it was labelled."""
        if rng.random() < self.phantom_share:
            return self._phantom(rng)
        index = int(rng.choice(len(self.labels), p=self.chances))
        if index in self._cache:
            levels, label = self._cache[index]
        else:
            scene = self._scene(self.labels[index].read_film(), self.labels[index])
            levels, label = np.rint((scene.pixels - DARKEST) / GREY_STEP).astype(np.uint16), scene.label
            if len(self._cache) * levels.nbytes < CACHE_BYTES:
                self._cache[index] = levels, label
        return Scene(levels * GREY_STEP + DARKEST, label)

    def with_synthetic(
        self,
        rng: np.random.Generator,
        scene: Scene,
        devices: Sequence[str] | None = None,
        options: Options | None = None,
    ) -> Scene:
        """Draw `devices` on `scene`, or a random choice of them. With no synthesizer, nothing is drawn."""
        if self.synthesizer is None:
            return scene
        into_lung = not scene.label.is_child and rng.random() < AIRWAY_SHARE
        if into_lung:
            options = {"gastric": {"position": "airway"}, **(options or {})}
        sample = self.drawn_on(rng, scene, devices=devices, options=options)
        pixels = sample.image * (BRIGHTEST - DARKEST) + DARKEST
        return Scene(pixels, scene.label.with_devices(sample.devices), sample)

    def drawn_on(
        self,
        rng: np.random.Generator,
        scene: Scene,
        *,
        devices: Sequence[str] | None = None,
        options: Options | None = None,
        grey_range: tuple[float, float] = (DARKEST, BRIGHTEST),
    ) -> Any:
        """The synthesizer's sample, whose image runs from 0 to 1 over `grey_range`."""
        assert self.synthesizer is not None
        label, pixels = scene.label, scene.pixels.copy()
        pixels[0, :2] = grey_range  # a radiograph is stretched to its own range, so give it the whole one
        film = Radiograph(pixels, label.spacing, age_years=label.age_years)
        anatomy: dict[str, Any] = {"carina": label.carina, "landmarks": label.landmarks}
        return self.synthesizer(film, rng=rng, devices=devices, exclude=label.taken_types, options=options, **anatomy)

    def _phantom(self, rng: np.random.Generator) -> Scene:
        assert self.synthesizer is not None
        film, carina, landmarks = self.synthesizer.labelled_phantom(rng, infant=rng.random() < INFANT_PHANTOM_SHARE)
        label = Label(image="phantom", airway_tube="none", carina=carina, landmarks=landmarks, devices=())
        return self._scene(film, label)

    def _scene(self, film: Radiograph, label: Label) -> Scene:
        frame = film.upright_frame(self.side_px)
        label = replace(label, spacing=film.spacing, age_years=film.age_years)
        return Scene(stretch(frame.apply(film.pixels)), label.moved(frame))

"""An indexable collection of samples, made on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Array, Frame
from tubeseg.core.labels import Label
from tubeseg.core.support.files import StrPath
from tubeseg.synth.phantom import labelled_phantom
from tubeseg.synth.sample import Sample
from tubeseg.synth.synthesizer import Synthesizer

Background = Radiograph | Label | StrPath


@dataclass(kw_only=True)
class SyntheticDataset:
    """`count` samples, each fixed by (`seed`, `epoch`, index) alone.

    So it suits a torch ``DataLoader`` with any number of workers, and never repeats a sample.
    Set `epoch` before each pass for new ones.

    Parameters
    ----------
    backgrounds
        Films, paths, or labels (which bring landmarks and a spacing). With none, each sample
        gets its own phantom.
    size_px
        Resize every background to this square, so that samples can be stacked. None keeps its size.
    devices, options
        As for `Synthesizer.draw`.
    """

    count: int
    backgrounds: Sequence[Background] = ()
    seed: int = 0
    epoch: int = 0
    size_px: int | None = 512
    devices: Sequence[str] | None = None
    options: Mapping[str, Mapping[str, object]] | None = None
    synthesizer: Synthesizer = field(default_factory=Synthesizer)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> dict[str, Array]:
        """The sample's float32 ``image`` (1, rows, cols) and its int64 class ``mask`` (rows, cols)."""
        sample = self.sample(index)
        return {"image": sample.image[None], "mask": sample.class_mask.astype(np.int64)}

    def sample(self, index: int) -> Sample:
        """The whole sample, with its devices and recipe."""
        return self.labelled(index)[0]

    def labelled(self, index: int) -> tuple[Sample, Label]:
        """The sample, and the labels of its background together with what was drawn."""
        index = range(self.count)[index]
        rng = np.random.default_rng([self.seed, self.epoch, index, 2])
        film, label = self._background(index, rng)
        label = replace(label, shape=film.shape, spacing=film.spacing, age_years=film.age_years)
        if self.size_px and film.shape != (self.size_px, self.size_px):
            frame = Frame.of(film.shape).resize((self.size_px, self.size_px))
            film, label = film.resampled(frame), label.moved(frame)
        sample = self.synthesizer(
            film,
            rng=rng,
            carina=label.carina,
            landmarks=label.landmarks,
            devices=self.devices,
            exclude=label.taken_types,
            options=self.options,
        )
        return sample, label.with_devices(sample.devices)

    def _background(self, index: int, rng: np.random.Generator) -> tuple[Radiograph, Label]:
        """Each background is used once before any repeats."""
        empty = Label(image="phantom", airway_tube="none", devices=())
        if not self.backgrounds:
            film, carina, landmarks = labelled_phantom(
                rng, size_px=self.size_px or 512, infant=bool(self.synthesizer.infant)
            )
            return film, replace(empty, carina=carina, landmarks=landmarks)
        lap, place = divmod(index, len(self.backgrounds))
        order = np.random.default_rng([self.seed, self.epoch, lap, 1]).permutation(len(self.backgrounds))
        source = self.backgrounds[int(order[place])]
        if isinstance(source, Radiograph):
            return source, replace(empty, image=source.source or "array")
        label = source if isinstance(source, Label) else replace(empty, image=str(source))
        return label.read_film(), label

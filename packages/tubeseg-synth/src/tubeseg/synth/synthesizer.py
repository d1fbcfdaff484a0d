"""Draws recipes and renders them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tubeseg.core.devices import Anatomy, DeviceType
from tubeseg.core.devices.courses.choices import check_number
from tubeseg.core.films import Radiograph
from tubeseg.core.geometry import Point
from tubeseg.core.plugins import installed
from tubeseg.core.support.errors import UsageError
from tubeseg.synth import paper
from tubeseg.synth.anatomy import fit_anatomy
from tubeseg.synth.clutter import Item, fitting_at, random_clutter
from tubeseg.synth.lettering import random_lettering
from tubeseg.synth.phantom import labelled_phantom
from tubeseg.synth.recipe import Plate, Recipe, Stroke
from tubeseg.synth.sample import Sample
from tubeseg.synth.strokes import check_options, device_stroke

PRESETS = ("default", "paper")


@dataclass(frozen=True)
class Synthesizer:
    """Puts labelled catheters on radiographs.

    Parameters
    ----------
    preset
        ``"default"`` follows anatomy and physics. ``"paper"`` is the method of Yi et al.
    distractors
        Whether to add text and, by default, clutter such as leads, hubs and pacemakers.
    infant
        Force infant or adult sizes. By default the film's size or the patient's age decides.
    """

    preset: str = "default"
    distractors: bool = field(default=True, kw_only=True)
    infant: bool | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UsageError(f"preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")

    def draw(
        self,
        background: Radiograph,
        *,
        rng: np.random.Generator,
        carina: Point | None = None,
        landmarks: Mapping[str, Point] | None = None,
        devices: Sequence[str | DeviceType] | None = None,
        exclude: Sequence[str] = (),
        options: Mapping[str, Mapping[str, Any]] | None = None,
        contrast: float = 1.0,
    ) -> Recipe:
        """Make every random choice for one sample.

        Parameters
        ----------
        carina
            Where it is on `background`. Without it, `landmarks` or a typical position place it.
        landmarks
            Any of ``right_dome``, ``left_dome``, ``hiatus`` and ``cavoatrial``. Courses are fitted to them.
        devices
            One entry for each device to draw. By default, a random choice of at least one of the
            registered types that are not in `exclude`.
        options
            Keywords for a type's course, such as ``{"ett": {"distance_mm": 15}}``.
        contrast
            Scales how much the devices stand out. At 1 many are as faint as real ones.
        """
        if isinstance(devices, str):
            raise UsageError(f"devices must be a list of names, such as [{devices!r}]")
        contrast = check_number("contrast", contrast, 0.1, 10)
        anatomy = fit_anatomy(background, carina, landmarks, infant=self.infant)
        if devices is None:
            devices = self._choose(rng, anatomy, exclude)
        kinds = [installed().get("device_types", kind) if isinstance(kind, str) else kind for kind in devices]
        options = options or {}
        _check_all_options(options, kinds)
        items: list[Item]
        if self.preset == "paper":
            items = [paper.paper_stroke(rng, kind.name, background.shape, anatomy.spacing) for kind in kinds]
        else:
            items = self._anatomical_items(rng, anatomy, kinds, options)
        items[: len(kinds)] = [replace(device, weight=device.weight * contrast) for device in items[: len(kinds)]]
        weights = paper.WEIGHTS if self.preset == "paper" else (0.25, 1.0)
        letter_count = rng.integers(0, 3) if self.distractors else 0
        return Recipe(
            shape=background.shape,
            spacing=anatomy.spacing,
            carina=anatomy.carina,
            strokes=tuple(item for item in items if isinstance(item, Stroke)),
            plates=tuple(item for item in items if isinstance(item, Plate)),
            letters=tuple(
                random_lettering(rng, background.shape, weight=rng.uniform(*weights)) for _ in range(letter_count)
            ),
            blend="paper" if self.preset == "paper" else "local",
            edge_enhancement=rng.uniform(0.3, 1.2) if self.preset != "paper" and rng.random() < 0.3 else 0.0,
            seed=int(rng.integers(2**31)),
        )

    def render(self, recipe: Recipe, background: Radiograph) -> Sample:
        """Render `recipe`. Nothing here is random, and no plugin is needed."""
        return Sample(recipe, background)

    def __call__(self, background: Radiograph, *, rng: np.random.Generator, **choices: Any) -> Sample:
        """`draw` a recipe, with the same keywords, and `render` it."""
        return self.render(self.draw(background, rng=rng, **choices), background)

    def phantom(self, rng: np.random.Generator) -> tuple[Radiograph, Point]:
        """A chest phantom of this synthesizer's patient size, and its carina."""
        film, carina, _ = self.labelled_phantom(rng)
        return film, carina

    def labelled_phantom(
        self, rng: np.random.Generator, *, infant: bool | None = None, size_px: int = 512
    ) -> tuple[Radiograph, Point, Mapping[str, Point]]:
        """An adult's or a newborn's phantom, its carina and its other landmarks."""
        return labelled_phantom(rng, size_px=size_px, infant=bool(self.infant if infant is None else infant))

    def _anatomical_items(
        self,
        rng: np.random.Generator,
        anatomy: Anatomy,
        kinds: Sequence[DeviceType],
        options: Mapping[str, Mapping[str, Any]],
    ) -> list[Item]:
        courses = [kind.course(rng, anatomy, **options.get(kind.name, {})) for kind in kinds]
        items: list[Item] = [
            device_stroke(rng, kind, anatomy, course) for kind, course in zip(kinds, courses, strict=True)
        ]
        if self.distractors:
            for course in courses:
                items += fitting_at(rng, anatomy, course)
            items += random_clutter(rng, anatomy)
        # A small patient scatters less, so the same tube stands out more.
        return [replace(item, weight=item.weight / anatomy.size**0.75) for item in items]

    def _choose(self, rng: np.random.Generator, anatomy: Anatomy, exclude: Sequence[str]) -> list[DeviceType]:
        def share(kind: DeviceType) -> float:
            if self.preset == "paper":
                return 0.5 * (kind.name in paper.TYPES)
            return kind.infant_share if anatomy.is_infant else kind.adult_share

        allowed = [kind for kind in installed().device_types.values() if kind.name not in exclude and share(kind) > 0]
        by_site: dict[str, DeviceType] = {}
        while allowed and not by_site:
            for index in rng.permutation(len(allowed)):
                if rng.random() < share(kind := allowed[index]):
                    by_site.setdefault(kind.site or kind.name, kind)
        return list(by_site.values())


def _check_all_options(options: Mapping[str, Mapping[str, Any]], kinds: Sequence[DeviceType]) -> None:
    """Options may be for any registered type, drawn or not, or for one of `kinds`."""
    if not isinstance(options, Mapping):
        raise UsageError(f"options must map each device type to its own options, not be {options!r}")
    drawn = {kind.name: kind for kind in kinds}
    for name, keywords in options.items():
        check_options(drawn.get(name) or installed().get("device_types", name), keywords)
